"""The int8 range of each activation."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from compress.graph.forward import activations
from compress.graph.model import Model
from compress.graph.node import Node
from compress.graph.ranges import range_groups
from compress.methods.settings import DEFAULTS, MethodSettings

_NARROWEST = 1e-3


def calibrated(model: Model, pictures: Sequence[np.ndarray], settings: MethodSettings = DEFAULTS) -> Model:
    """`model` with the ranges that its activations need on `pictures`, which makes it export as int8."""
    groups, peaks, outputs = range_groups(model), [], []
    for pair in np.array_split(np.stack(pictures), max(1, len(pictures) // 2)):
        values = activations(model, pair)
        sides = [np.max([_peaks(values[name], len(pair)) for name in group], 0) for group in groups]
        peaks += list(np.stack(sides, 1))
        outputs.append([values[name] for name in model.outputs])
    typical, extreme = np.quantile(peaks, [settings.peak_quantile, 1], axis=0).tolist()
    ranges: dict[str, tuple[float, float]] = {}
    for group, usual, most in zip(groups, typical, extreme, strict=True):
        below, above = most if set(group) & set(model.outputs) else usual
        low, high = _reach(model, group)
        ranges |= dict.fromkeys(group, (max(-max(below, 0.0), low), min(max(above, _NARROWEST), high)))
    return replace(model, ranges=ranges | model.task.output_ranges(model, outputs))


def _reach(model: Model, group: Sequence[str]) -> tuple[float, float]:
    """The values that its readers tell apart. What a SiLU reads often lies mostly below them."""
    bounds = [node.FLAT_BEYOND for name in group for node in model.readers[name] if node.name not in group]
    if not bounds or set(group) & set(model.outputs):
        return Node.FLAT_BEYOND
    return min(low for low, _ in bounds), max(high for _, high in bounds)


def _peaks(x: np.ndarray, pictures: int) -> np.ndarray:
    """[pictures, 2]: how far each reaches below zero and above it. A constant is the same for all."""
    rows = x.reshape(min(len(x), pictures), -1)
    return np.broadcast_to(np.nan_to_num(np.stack([-rows.min(1), rows.max(1)], 1), posinf=0), (pictures, 2))
