"""Torch-Pruning, in its own environment: torch_channels.py WEIGHTS.npz PRUNED.npz NODES.json RATIO SPARED_LAYER..."""

import json
import sys
from pathlib import Path

import numpy as np
import torch
import torch_pruning


class Wiring(torch.nn.Module):
    """Which layer reads which, for a network of convolutions, concatenations and operators that keep channels apart."""

    def __init__(self, nodes: list[dict], arrays: dict[str, np.ndarray]) -> None:
        super().__init__()
        self.nodes, self.layers = nodes, torch.nn.ModuleDict()
        for name in (node["name"] for node in nodes if f"{node['name']}/kernel" in arrays):
            kernel, bias = torch.tensor(arrays[f"{name}/kernel"]), torch.tensor(arrays[f"{name}/bias"])
            layer = self.layers[name] = torch.nn.Conv2d(*kernel.shape[2:], kernel.shape[:2], padding="same")
            layer.load_state_dict({"weight": kernel.permute(3, 2, 0, 1), "bias": bias})

    def forward(self, picture: torch.Tensor) -> torch.Tensor:
        values = {"input": picture}
        for node in self.nodes:
            name, inputs = node["name"], [values[each] for each in node["inputs"]]
            x = torch.cat(inputs, 1) if len(inputs) > 1 else inputs[0]
            values[name] = self.layers[name](x) if name in self.layers else x
        return values[name]


def main(source: str, out: str, nodes: str, ratio: str, *spared: str) -> None:
    network = Wiring(json.loads(Path(nodes).read_text()), dict(np.load(source)))
    torch_pruning.pruner.BasePruner(
        network,
        torch.zeros(1, 3, 8, 8),
        torch_pruning.importance.GroupMagnitudeImportance(),
        global_pruning=True,
        pruning_ratio=float(ratio),
        ignored_layers=[network.layers[name] for name in spared],
        round_to=8,
    ).step()
    kernels = {f"{name}/kernel": layer.weight.permute(2, 3, 1, 0) for name, layer in network.layers.items()}
    biases = {f"{name}/bias": layer.bias for name, layer in network.layers.items()}
    np.savez(out, **{name: tensor.detach().numpy() for name, tensor in (kernels | biases).items()})


if __name__ == "__main__":
    main(*sys.argv[1:])
