"""Layers that use one kernel, as a head does at each scale of a pyramid.

Each has had a batch norm of its own folded in, so they differ by a gain for each output. A file's scales take that up,
and its integers are stored once.
"""

from collections import defaultdict

import numpy as np

from compress.graph.model import Model
from compress.graph.operators.layers import Layer

_GLANCE = 256  # weights, whose signs tell nearly all kernels apart
_TOLERANCE = 1e-4  # of an output's largest weight


def tied_layers(model: Model) -> list[list[Layer]]:
    """Each list has the two or more that share a kernel."""
    alike = defaultdict(list)
    for layer in model.layers:
        kernel = model.kernels[layer.name]
        alike[type(layer), kernel.shape, np.sign(kernel.flat[:_GLANCE]).astype(np.int8).tobytes()].append(layer)
    found = []
    for layers in (layers for layers in alike.values() if len(layers) > 1):
        units = [model.kernels[layer.name] / peaks(model.kernels[layer.name]) for layer in layers]
        same = [layer for layer, unit in zip(layers, units, strict=True) if np.abs(unit - units[0]).max() < _TOLERANCE]
        found += [same] if len(same) > 1 and units[0].any() else []
    return found


def tied_names(model: Model) -> set[str]:
    return {layer.name for layers in tied_layers(model) for layer in layers}


def peaks(kernel: np.ndarray) -> np.ndarray:
    """[out]: the size of each output's largest weight, or 1 if it has none."""
    largest = np.abs(kernel).max((0, 1, 2))
    return np.where(largest > 0, largest, 1)
