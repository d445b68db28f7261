"""Moving constant gains and offsets into the layers beside them, on the way into the graph."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np

from compress.graph.model import Model
from compress.graph.node import INPUT, Node, Unsupported
from compress.graph.operators.activations import Sigmoid, Silu
from compress.graph.operators.arithmetic import Add, Multiply
from compress.graph.operators.layers import Conv, Layer
from compress.graph.operators.layout import Transpose
from compress.graph.operators.spatial import Pad


def fold_batch_norm(
    kernel: np.ndarray, gamma: np.ndarray, beta: np.ndarray, mean: np.ndarray, variance: np.ndarray, epsilon: float
) -> tuple[np.ndarray, np.ndarray]:
    """The kernel and bias that do what a bare kernel and the batch norm after it did."""
    gain = gamma / np.sqrt(variance + epsilon)
    return (kernel * gain).astype(np.float32), (beta - mean * gain).astype(np.float32)


def first_layers(model: Model, source: str = INPUT) -> list[Layer] | None:
    """The plain convolutions that read the picture, padded or not. None if anything else reads it too."""
    found: list[Layer] = []
    for node in model.readers[source]:
        if type(node) is Conv and node.groups == 1:
            found.append(node)
        elif isinstance(node, Pad) and not any(node.margins[2]) and (later := first_layers(model, node.name)):
            found += later
        else:
            return None
    return None if source in model.outputs else found


def reading_rgb(model: Model, channel_order: str, mean: Sequence[float], std: Sequence[float]) -> Model:
    """A model that was made for this input, turned to read RGB with one `std` for all channels, as int8 needs."""
    order, shared = slice(None, None, 1 if channel_order == "rgb" else -1), float(np.mean(std))
    normalisation = model.normalisation._replace(mean=tuple(map(float, mean[order])), std=shared)
    if channel_order != "rgb" or len(set(std)) > 1:
        if (layers := first_layers(model)) is None:
            raise Unsupported("an input in BGR, or with a std for each channel, that is not read by convolutions alone")
        gain = (shared / np.array(std))[:, None]
        model = model.with_weights({layer.name: (model.kernels[layer.name] * gain)[:, :, order] for layer in layers})
    return replace(model, normalisation=normalisation)


def simplified(model: Model) -> Model:
    """With each batch norm that was left as a product and a sum folded into its layer, each SiLU as one node, and no
    transpose that only undoes another."""
    nodes = {node.name: node for node in model.nodes}
    for node in model.nodes:
        for name, other in (node.inputs, node.inputs[::-1]) if isinstance(node, Add | Multiply) else ():
            if isinstance(node, Multiply) and nodes.get(other) == Sigmoid(other, (name,)):
                nodes[node.name] = Silu(node.name, (name,))
    for name in list(nodes):
        node, first = nodes[name], nodes.get(nodes[name].inputs[0]) if nodes[name].inputs else None
        if isinstance(node, Transpose) and isinstance(first, Transpose) and name not in model.outputs:
            order = [first.order[axis - 1] for axis in node.order]
            if order == sorted(order):
                nodes = {key: rewired(other, name, first.inputs[0]) for key, other in nodes.items()}
    model = pruned_to(replace(model, nodes=tuple(nodes.values())), model.outputs)
    for layer in model.layers:
        while (folded := _with_next_folded(model, layer.name)) is not None:
            model = folded
    return pruned_to(model, model.outputs)


def _with_next_folded(model: Model, layer: str) -> Model | None:
    node = model.only_reader(layer)
    if not isinstance(node, Add | Multiply) or node.name in model.outputs:
        return None
    value = model.constants.get(node.inputs[node.inputs[0] == layer])
    if value is None or value.size != value.shape[-1] or model.shapes[node.name] != model.shapes[layer]:
        return None
    kernel = model.kernels[layer] * (value.ravel() if isinstance(node, Multiply) else 1)
    folded = model.with_weights({layer: kernel}, {layer: node.of(model.biases[layer], value.ravel())})
    ranges = {layer if name == node.name else name: span for name, span in model.ranges.items() if name != layer}
    scales = {name: scale for name, scale in model.scales.items() if name != layer}
    nodes = tuple(rewired(other, node.name, layer) for other in model.nodes if other is not node)
    return replace(folded, nodes=nodes, ranges=ranges, scales=scales)


def rewired(node: Node, old: str, new: str) -> Node:
    return msgspec.structs.replace(node, inputs=tuple(new if name == old else name for name in node.inputs))


def pruned_to(model: Model, outputs: Sequence[str]) -> Model:
    """With these outputs, and only the nodes that they need."""
    needed = {INPUT, *outputs}
    for node in reversed(model.nodes):
        needed.update(node.inputs if node.name in needed else ())
    gone = {node.name for node in model.nodes} - needed
    tables = {
        key: {name: value for name, value in getattr(model, key).items() if name not in gone}
        for key in ("kernels", "biases", "constants", "scales", "ranges")
    }
    nodes = tuple(node for node in model.nodes if node.name in needed)
    return replace(model, nodes=nodes, outputs=tuple(outputs), **tables)  # type: ignore[arg-type]
