"""Dropping and reordering channels, following them through concatenations to the layers that read them."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from compress.models.detector import Detector
from compress.models.graph import Graph, convs, producers


def readers(graph: Graph) -> dict[tuple[str, ...], list[str]]:
    """For each run of layers whose outputs are read side by side, the convolutions that read it."""
    sources, found = producers(graph), dict[tuple[str, ...], list[str]]()
    for layer in convs(graph):
        found.setdefault(sources[layer.source], []).append(layer.name)
    return found


def reading(detector: Detector, channels: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """For each convolution, which of its input channels come from these output channels, in their order."""
    shapes, found = detector.shapes(), dict[str, np.ndarray]()
    for sources, layers in readers(detector.graph).items():
        widths = [shapes[name][2] for name in sources]
        starts = np.cumsum([0, *widths[:-1]])
        parts = [at + channels.get(name, np.arange(n)) for name, at, n in zip(sources, starts, widths, strict=True)]
        found |= dict.fromkeys(layers, np.concatenate(parts))
    return found


def with_channels(detector: Detector, channels: Mapping[str, np.ndarray]) -> Detector:
    """Each named layer with just these output channels, in this order."""
    kernels, biases, steps = dict(detector.kernels), dict(detector.biases), dict(detector.steps)
    for name, inputs in reading(detector, channels).items():
        outputs = channels.get(name, slice(None))
        kernels[name], biases[name] = kernels[name][:, :, inputs][..., outputs], biases[name][outputs]
        if len(steps.get(name, ())) > 1:
            steps[name] = tuple(np.array(steps[name])[outputs].tolist())
    return replace(detector, kernels=kernels, biases=biases, steps=steps)


def sparsest_last(detector: Detector) -> Detector:
    """The same function, with channels ordered so that zeros gather into runs, which deflate stores cheaply."""
    order = {}
    for sources, layers in readers(detector.graph).items():
        used = sum((detector.kernels[name] != 0).sum((0, 1, 3)) for name in layers)
        start = 0
        for name in sources if sources[0] in detector.biases else ():
            width = len(detector.biases[name])
            order[name] = np.argsort(-np.asarray(used)[start : start + width], kind="stable")
            start += width
    return with_channels(detector, order)
