"""Rounding that passes each error on to the weights still to come (GPTQ, Frantar et al. 2023), and takes the level
with the least sum of loss and priced code length (as DeepCABAC does, Wiedemann et al. 2020)."""

from collections.abc import Mapping

import numpy as np
import scipy.linalg

from compress.methods.probe import Moments
from compress.methods.quantize import Levels

_BLOCK = 64  # rows whose errors are passed on together
# The squared step, in prices over curvature. Theory gives 6 / ln 2 for an ideal coder; deflate likes fewer levels.
_STEP = 16.0


def equalising_gains(sensitivity: Mapping[str, np.ndarray], groups: list[tuple[str, ...]]) -> dict[str, np.ndarray]:
    """Channel gains that make all of a layer's channels equally sensitive.

    One step then suits the whole kernel, and the file seldom needs a scale for each channel.
    """
    gains: dict[str, np.ndarray] = {}
    for group in groups:
        typical = np.concatenate([sensitivity[name] for name in group]).mean()
        gains |= {name: np.sqrt(sensitivity[name] / typical).astype(np.float32) for name in group}
    return gains


class Rounder:
    """Rounds one layer, at any price."""

    def __init__(self, kernel: np.ndarray, bias: np.ndarray, moments: Moments, bits: int) -> None:
        self._kernel, self._bias, self._moments, self._bits = kernel, bias, moments, bits
        # The inputs that vary most go first, while there are still many weights to make up for them.
        self._order = np.argsort(-moments.covariance.diagonal(), kind="stable")
        backwards = self._order[::-1]
        root = scipy.linalg.cholesky(moments.covariance[np.ix_(backwards, backwards)], lower=True)[::-1, ::-1]
        self._curvature = root.diagonal() ** 2  # what an error costs once the later weights have made up for it
        self._passed = np.ascontiguousarray((root / root.diagonal()).T)  # [row, earlier row]

    def __call__(self, price: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Kernel, bias and steps [out], when a bit is worth `price` of loss. Zeros stay zero."""
        sensitivity = self._moments.sensitivity
        weight = self._kernel.reshape(-1, len(self._bias))
        grid = Levels.of(self._bits, 1.0)
        unit = np.sqrt(_STEP * price / (np.exp(np.log(self._curvature).mean()) * sensitivity))
        steps = (unit * self._widening(np.abs(weight / unit), grid)).astype(np.float32)
        steps = np.full_like(steps, steps[0]) if np.ptp(steps) < 1e-3 * steps[0] else steps
        whole = np.empty_like(weight)
        costs = np.outer(self._curvature, sensitivity * steps**2 / price).astype(np.float32)
        whole[self._order] = _rounded(weight[self._order] / steps, self._passed, costs, grid)
        rounded = whole * steps
        return rounded.reshape(self._kernel.shape), self._bias + self._moments.mean @ (weight - rounded), steps

    def _widening(self, sizes: np.ndarray, grid: Levels) -> np.ndarray:
        """How much coarser each channel must be for the levels to reach its weights, whose `sizes` are in steps."""
        widening = np.ones(sizes.shape[1])
        for channel in np.flatnonzero(sizes.max(0) > grid.high):
            # Few different factors, so that the file's table of scales deflates to almost nothing.
            options = 2 ** np.arange(0, np.log2(sizes[:, channel].max() / grid.high) + 0.5, 0.5)
            clipped = np.maximum(sizes[:, channel] - grid.high * options[:, None], 0)
            errors = clipped**2 @ self._moments.covariance.diagonal() + self._curvature.sum() * options**2 / 12
            widening[channel] = options[errors.argmin()]
        return widening


def _rounded(weight: np.ndarray, passed: np.ndarray, costs: np.ndarray, grid: Levels) -> np.ndarray:
    """Whole numbers for `weight` [inputs, out], given in steps. `costs` are of an error of one there, in bits."""
    counts = _counts(np.clip(np.round(weight * 0.8), grid.low, grid.high), grid) * (min(1, 4000 / weight.size)) + 0.02
    whole, error = np.zeros_like(weight), np.zeros_like(weight)
    free, columns = weight != 0, np.arange(weight.shape[1])
    options = np.zeros((3, weight.shape[1]), np.intp)  # zero, and the levels on either side
    for start in range(0, len(weight), _BLOCK):
        rows = slice(start, start + _BLOCK)
        wanted = weight[rows] + passed[rows, :start] @ error[:start]
        bits = -np.log2(counts / counts.sum()).astype(np.float32)
        for i, aim in enumerate(wanted, start):
            aim += passed[i, start:i] @ error[start:i]
            options[1] = np.minimum(np.maximum(np.floor(aim), grid.low), grid.high - 1)
            options[2] = options[1] + 1
            total = costs[i] * np.square(aim - options) + bits[options - grid.low]
            whole[i] = options[total.argmin(0), columns] * free[i]
            error[i] = weight[i] - whole[i]
        counts = counts + _counts(whole[rows], grid)
    return whole


def _counts(whole: np.ndarray, grid: Levels) -> np.ndarray:
    return np.bincount(whole.astype(int).ravel() - grid.low, minlength=grid.high - grid.low + 1)
