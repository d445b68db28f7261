"""The int8 range of each activation."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from compress.graph.forward import activations
from compress.graph.model import Model
from compress.graph.node import Node
from compress.graph.ranges import range_groups
from compress.methods.settings import DEFAULTS, MethodSettings
from compress.training.network import Network

_NARROWEST = 1e-3
_FEWEST_TO_CHOOSE, _PIXELS_TO_CHOOSE = 12, 3_000_000  # pictures, and over those that are tried

Ranges = dict[str, tuple[float, float]]


def calibrated(model: Model, pictures: Sequence[np.ndarray], settings: MethodSettings = DEFAULTS) -> Model:
    """`model` with the ranges that its activations need on `pictures`, which makes it export as int8.

    They reach a typical picture's peaks, or if there are enough pictures to tell that it is better, the highest.
    """
    groups, peaks, outputs = range_groups(model), [], []
    pairs = np.array_split(np.stack(pictures), max(1, len(pictures) // 2))
    for pair in pairs:
        values = activations(model, pair)
        sides = [np.max([_peaks(values[name], len(pair)) for name in group], 0) for group in groups]
        peaks += list(np.stack(sides, 1))
        outputs.append([values[name] for name in model.outputs])
    typical, extreme = np.quantile(peaks, [settings.peak_quantile, 1], axis=0).tolist()
    ends = model.task.output_ranges(model, outputs)
    clipped, whole = (replace(model, ranges=_ranges(model, each, extreme) | ends) for each in (typical, extreme))
    if len(pictures) < _FEWEST_TO_CHOOSE or clipped.ranges == whole.ranges:
        return clipped
    trials = list(zip(pairs, outputs, strict=True))[: 1 + _PIXELS_TO_CHOOSE // pairs[0][..., 0].size]
    return min(clipped, whole, key=lambda each: _loss_in_int8(each, trials))


def _ranges(model: Model, peaks: Sequence[Sequence[float]], extreme: Sequence[Sequence[float]]) -> Ranges:
    """From how far each range group is to reach below zero and above it. Outputs are never clipped."""
    ranges: Ranges = {}
    for group, usual, most in zip(range_groups(model), peaks, extreme, strict=True):
        below, above = most if set(group) & set(model.outputs) else usual
        low, high = _reach(model, group)
        ranges |= dict.fromkeys(group, (max(-max(below, 0.0), low), min(max(above, _NARROWEST), high)))
    return ranges


def _loss_in_int8(model: Model, trials: Sequence[tuple[np.ndarray, Sequence[np.ndarray]]]) -> float:
    """`trials` are pictures, with its outputs on them in floats."""
    network = Network(model)
    return sum(float(model.task.distillation_loss(model, network(pixels), exact)) for pixels, exact in trials)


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
