"""Rounding that passes each error on to the weights still to come, and takes the level with the least sum of loss and
priced code length (as DeepCABAC does, Wiedemann et al. 2020).

Errors are passed on to later inputs (GPTQ, Frantar et al. 2023) and to later outputs (YAQA, Tseng et al. 2025).
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import scipy.linalg

from compress.methods.probe import Moments
from compress.methods.quantize import Levels

_BLOCK = 128  # rows whose errors are passed on together
# The squared step, in prices over curvature. Theory gives 6 / ln 2 for an ideal coder; deflate likes fewer levels.
_STEP = 20.0


def equalising_gains(sensitivity: Mapping[str, np.ndarray], groups: list[tuple[str, ...]]) -> dict[str, np.ndarray]:
    """Channel gains that make all of a layer's channels equally sensitive.

    One step then suits the whole kernel, and the file seldom needs a scale for each channel.
    """
    gains: dict[str, np.ndarray] = {}
    for group in groups:
        typical = np.concatenate([sensitivity[name] for name in group]).mean()
        gains |= {name: np.sqrt(sensitivity[name] / typical).astype(np.float32) for name in group}
    return gains


class Layer(NamedTuple):
    kernel: np.ndarray
    bias: np.ndarray
    steps: np.ndarray  # [out]


class _Axis(NamedTuple):
    """A kernel's inputs or outputs, in the order that they are rounded."""

    curvature: np.ndarray  # what an error costs once the later ones have made up for it
    passed: np.ndarray  # [this one, an earlier one]: how much of that error it makes up for

    @staticmethod
    def of(matrix: np.ndarray) -> "_Axis":
        root = scipy.linalg.cholesky(matrix[::-1, ::-1], lower=True)[::-1, ::-1]
        return _Axis(root.diagonal() ** 2, np.ascontiguousarray((root / root.diagonal()).T, np.float32))


class Rounder:
    """Rounds one layer, at any price."""

    def __init__(self, moments: Moments, bits: int) -> None:
        self._mean, self._variance, self._grid = moments.mean, moments.covariance.diagonal().copy(), Levels.of(bits, 1)
        # The inputs that vary most go first, while there are still many weights to make up for them.
        self._order = np.argsort(-self._variance, kind="stable")
        self._inputs = _Axis.of(moments.covariance[np.ix_(self._order, self._order)])
        self._outputs = _Axis.of(moments.fisher)
        left = np.exp(np.log(self._outputs.curvature / moments.sensitivity).mean())
        self._typical = np.exp(np.log(self._inputs.curvature).mean()) * left * moments.sensitivity

    def steps(self, kernel: np.ndarray, price: float) -> np.ndarray:
        """The step of each output, when a bit is worth `price` of loss."""
        unit = np.sqrt(_STEP * price / self._typical)
        steps = (unit * self._widening(np.abs(kernel.reshape(-1, len(unit)) / unit))).astype(np.float32)
        return np.full_like(steps, steps[0]) if np.ptp(steps) < 1e-3 * steps[0] else steps

    def finest(self, kernel: np.ndarray) -> float:
        """A price so low that the number of levels sets the steps: a typical weight would be on the last level."""
        return float(np.mean(np.square(kernel) * self._typical)) / (_STEP * self._grid.high**2)

    def first(self, share: float) -> np.ndarray:
        """[inputs]: whether each is in the `share` that is rounded first."""
        return np.argsort(self._order) < int(share * len(self._order))

    def __call__(self, layer: Layer, price: float, done: float = 0.0, share: float = 1.0) -> Layer:
        """With its `first(share)` inputs in whole steps, of which `first(done)` already are. Zeros stay zero."""
        weight, steps = layer.kernel.reshape(-1, len(layer.bias)), layer.steps
        curvature, passed = self._outputs
        outputs = _Axis(curvature * steps**2 / price, passed * steps / steps[:, None])
        whole = np.empty_like(weight)
        start, end = (int(self.first(each).sum()) for each in (done, share))
        whole[self._order] = _rounded(weight[self._order] / steps, self._inputs, outputs, self._grid, start, end)
        rounded = whole * steps
        return Layer(rounded.reshape(layer.kernel.shape), layer.bias + self._mean @ (weight - rounded), steps)

    def _widening(self, sizes: np.ndarray) -> np.ndarray:
        """How much coarser each channel must be for the levels to reach its weights, whose `sizes` are in steps."""
        widening, grid = np.ones(sizes.shape[1]), self._grid
        for channel in np.flatnonzero(sizes.max(0) > grid.high):
            # Few different factors, so that the file's table of scales deflates to almost nothing.
            options = 2 ** np.arange(0, np.log2(sizes[:, channel].max() / grid.high) + 0.5, 0.5)
            clipped = np.maximum(sizes[:, channel] - grid.high * options[:, None], 0)
            errors = clipped**2 @ self._variance + self._inputs.curvature.sum() * options**2 / 12
            widening[channel] = options[errors.argmin()]
        return widening


def _rounded(weight: np.ndarray, inputs: _Axis, outputs: _Axis, grid: Levels, done: int, end: int) -> np.ndarray:
    """`weight` [inputs, out], given in steps, with whole numbers up to row `end` and the rest making up for them.

    The axes' curvatures multiply to a cost in bits.
    """
    guess = np.clip(np.round(weight[done:] * 0.8), grid.low, grid.high)
    whole, carried = np.round(weight), np.zeros_like(weight)
    counts = _counts(guess, grid) * min(1, 4000 / weight.size) + 0.02 + _counts(whole[:done], grid)
    for start in range(done, end, _BLOCK):
        rows = slice(start, min(start + _BLOCK, end))
        owed = inputs.passed[rows, done:start] @ carried[done:start]
        block = _Axis(inputs.curvature[rows], inputs.passed[rows, rows])
        bits = -np.log2(counts / counts.sum()).astype(np.float32)
        whole[rows], carried[rows] = _block(weight[rows], owed, block, outputs, bits, grid)
        counts = counts + _counts(whole[rows], grid)
    owed = inputs.passed[end:, :end] @ (weight[:end] - whole[:end])
    change = scipy.linalg.solve_triangular(inputs.passed[end:, end:], owed, lower=True, check_finite=False)
    whole[end:] = weight[end:] + change * (weight[end:] != 0)
    return whole


def _block(
    weight: np.ndarray, owed: np.ndarray, inputs: _Axis, outputs: _Axis, bits: np.ndarray, grid: Levels
) -> tuple[np.ndarray, np.ndarray]:
    """Whole numbers, and the errors that later inputs must make up for.

    A weight depends on those above it and to its left, so a whole anti-diagonal is rounded at once.
    """
    height, width = weight.shape
    error, carried = np.zeros_like(weight), np.zeros((width, height), np.float32)
    costs, wanted = np.outer(inputs.curvature, outputs.curvature).astype(np.float32), weight + owed
    for diagonal in range(height + width - 1):
        top, bottom = max(0, diagonal - width + 1), min(height, diagonal + 1)
        rows, columns = slice(top, bottom), slice(diagonal - bottom + 1, diagonal - top + 1)
        at = np.arange(top, bottom), np.arange(diagonal - top, diagonal - bottom, -1)
        beside = np.einsum("ij,ij->i", error[rows], outputs.passed[columns][::-1])
        aim = wanted[at] + beside + np.einsum("ij,ij->i", inputs.passed[rows], carried[columns][::-1])
        below = np.minimum(np.maximum(np.floor(aim), grid.low), grid.high - 1)
        options = np.array([0 * below, below, below + 1])
        total = costs[at] * np.square(aim - options) + bits[options.astype(np.intp) - grid.low]
        own = weight[at]
        error[at] = missed = own - options[total.argmin(0), at[0] - top] * (own != 0)
        carried[at[::-1]] = beside + missed
    return np.round(weight - error), carried.T


def _counts(whole: np.ndarray, grid: Levels) -> np.ndarray:
    return np.bincount(whole.astype(int).ravel() - grid.low, minlength=grid.high - grid.low + 1)
