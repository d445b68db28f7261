"""Shared values placed by sensitivity and by what they cost to store: entropy-constrained scalar quantization (Chou et
al. 1989), weighted by the loss's curvature (Choi et al. 2017)."""

import numpy as np
from scipy.optimize import brentq

from compress.methods.nearest import Levels
from compress.methods.rate_distortion import Codebook, Rounder
from compress.methods.settings import DEFAULTS, MethodSettings
from compress.methods.statistics import Moments

_TOP = 127  # Shared values are whole numbers of int8, so that the file holds them exactly.
_SAMPLE, _ROUNDS = 20_000, 6
_UNLIKE = 1.0  # the deviation of the channels' ideal steps, in octaves, past which they cannot share values


class Clusterer(Rounder):
    """Gives one layer at most `count` values, of which zero is one.

    They are placed freely only where that many even steps cannot reach its weights. Otherwise even steps cost least to
    store (Gish and Pierce 1968), the more so as deflate then has one alphabet for all layers. Channels that are too
    unlike to share values, as a depthwise layer's are, share even levels, each in a scale of its own.
    """

    def __init__(self, moments: Moments, count: int, settings: MethodSettings = DEFAULTS) -> None:
        super().__init__(moments, 8, settings)
        self._grid = Levels(self._grid.scale, -((count - 1) // 2), (count - 1) // 2)
        self._apart = len(self.curvature) > 1 or np.std(np.log2(self.typical)) / 2 > _UNLIKE

    def _step(self, kernel: np.ndarray, lambda_: float) -> float:
        return float(np.median(self._ideal_steps(kernel, lambda_)))

    def _is_even(self, kernel: np.ndarray, lambda_: float) -> bool:
        return self._apart or np.abs(kernel).max() <= self._step(kernel, lambda_) * self._grid.high

    def scales(self, kernel: np.ndarray, lambda_: float) -> np.ndarray:
        if self._is_even(kernel, lambda_):
            return super().scales(kernel, lambda_)
        return np.full(kernel.shape[3], (np.abs(kernel).max() or 1) / _TOP, np.float32)

    def levels(self, kernel: np.ndarray, lambda_: float) -> np.ndarray | None:
        if self._is_even(kernel, lambda_):
            return None
        scale, side = self.scales(kernel, lambda_)[0], self._grid.high
        drawn = np.random.default_rng(0).permutation(kernel.size)[:_SAMPLE]
        weights, costs = kernel.ravel()[drawn] / scale, self.curvatures().ravel()[drawn] * scale**2 / lambda_
        step = self._step(kernel, lambda_) / scale
        spread = np.sqrt(np.average(weights**2, weights=costs))
        values = _widening_steps(float(np.clip(max(step, 2 * spread / side), 1, _TOP)), side)
        members = np.abs(weights[:, None] - values).argmin(1)
        for _ in range(_ROUNDS):  # Lloyd's algorithm. A value that no drawn weight takes stays where it is.
            pull, total = (np.bincount(members, each, len(values)) for each in (costs * weights, costs))
            values = np.unique(np.divide(pull, total, out=values.copy(), where=(total > 0) & (values != 0)))
            members = Codebook(weights, values).members(weights, costs)
        return np.union1d(np.round(values), [0]) if np.round(values).any() else np.array([-1, 0, 1])


def _widening_steps(step: float, side: int) -> np.ndarray:
    """At most `side` values on each side of zero: `step` apart near it, and further out as wide as reaches the top."""
    places = np.arange(1, side + 1)
    if step * side >= _TOP:
        values = np.minimum(step * places[: int(np.ceil(_TOP / step))], _TOP)
    else:
        growth = brentq(lambda rate: step * np.sinh(rate * side) / rate - _TOP, 1e-9, 20 / side)
        values = step * np.sinh(growth * places) / growth
    return np.concatenate([-values[::-1], [0], values])
