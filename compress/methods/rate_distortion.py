"""Rate-distortion quantization: each weight takes the level with the least sum of loss and λ times its code length (as
in DeepCABAC, Wiedemann et al. 2020), and passes its error on to the weights still to come.

Errors are passed on to later inputs (GPTQ, Frantar et al. 2023) and to later outputs (YAQA, Tseng et al. 2025).
"""

import math
from typing import NamedTuple

import numpy as np
import scipy.linalg

from compress.methods.nearest import Levels
from compress.methods.settings import DEFAULTS, MethodSettings
from compress.methods.statistics import Moments, by_group

_BLOCK = 128  # rows whose errors are passed on together


class Weights(NamedTuple):
    kernel: np.ndarray
    bias: np.ndarray
    scales: np.ndarray  # [out]


class Axis(NamedTuple):
    """A kernel's inputs or outputs, in the order that they are rounded. There may be a first axis of groups."""

    curvature: np.ndarray  # what an error costs once the later ones have made up for it
    passed: np.ndarray  # [this one, an earlier one]: how much of that error it makes up for

    @staticmethod
    def of(matrix: np.ndarray) -> "Axis":
        turned = matrix[..., ::-1, ::-1]
        root = np.linalg.cholesky(turned) if matrix.ndim == 3 else scipy.linalg.cholesky(turned, lower=True)
        root = root[..., ::-1, ::-1]
        diagonal = np.diagonal(root, axis1=-2, axis2=-1)
        return Axis(diagonal**2, np.ascontiguousarray((root / diagonal[..., None, :]).mT, np.float32))


class Rounder:
    """Rounds one layer, at any λ: the loss that a bit is worth."""

    def __init__(self, moments: Moments, bits: int, settings: MethodSettings = DEFAULTS) -> None:
        blocks, outputs = [own for _, own in moments.blocks()], len(moments.fisher)
        self._mean, self._grid = np.hstack([own.mean for own in blocks]), Levels.of(bits, 1)
        groups, self._scale_factor = len(self._mean), settings.scale_factor
        self._group = np.arange(outputs) // (outputs // groups)  # of each output
        variances = [np.einsum("gii->gi", own.covariance) for own in blocks]
        self._variance, self._inputs, orders = np.hstack(variances), [], []
        for own, variance in zip(blocks, variances, strict=True):
            # The inputs that vary most go first, while there are still many weights to make up for them.
            orders.append(order := np.argsort(-variance.sum(0), kind="stable"))
            covariance = own.covariance.take(order, 1).take(order, 2)
            self._inputs.append(Axis.of(covariance if groups > 1 else covariance[0]))
        self._order = np.array(orders) + len(order) * np.arange(len(blocks))[:, None]  # [blocks, a block's inputs]
        # Outputs of different groups read different inputs, so they cannot make up for each other.
        self._outputs = Axis.of(moments.fisher) if groups == 1 else Axis(moments.sensitivity, np.empty(0))
        self._curvature = np.atleast_2d(np.hstack([axis.curvature for axis in self._inputs]))
        left = np.exp(np.log(self._outputs.curvature / moments.sensitivity).mean())
        self._typical = np.exp(np.log(self._curvature).mean(1))[self._group] * left * moments.sensitivity

    def scales(self, kernel: np.ndarray, lambda_: float) -> np.ndarray:
        """Of each output. They are half octaves apart, so that the file's table of them deflates to almost nothing."""
        ideal = np.sqrt(self._scale_factor * lambda_ / self._typical)
        unit = np.median(ideal) * 2 ** (np.round(2 * np.log2(ideal / np.median(ideal))) / 2)
        scales = (unit * self._widening(np.abs(kernel.reshape(-1, len(unit)) / unit))).astype(np.float32)
        return np.full_like(scales, scales[0]) if np.ptp(scales) < 1e-3 * scales[0] else scales

    def finest(self, kernel: np.ndarray) -> float:
        """A λ so low that the number of levels sets the scales: a typical weight would be on the last level."""
        return float(np.mean(np.square(kernel) * self._typical)) / (self._scale_factor * self._grid.high**2)

    def first(self, share: float) -> np.ndarray:
        """[inputs]: whether each is in the `share` that is rounded first."""
        return (np.argsort(self._order) < int(share * self._order.shape[1])).ravel()

    def __call__(self, layer: Weights, lambda_: float, done: float = 0.0, share: float = 1.0) -> Weights:
        """With its `first(share)` inputs on the levels, of which `first(done)` already are. Zeros stay zero."""
        weight, scales = layer.kernel.reshape(-1, len(layer.bias)), layer.scales
        start, end = (int(each * self._order.shape[1]) for each in (done, share))
        costs, whole = self._outputs.curvature * scales**2 / lambda_, np.empty_like(weight)
        for order, inputs in zip(self._order, self._inputs, strict=True):
            if len(self._mean) == 1:
                outputs = Axis(costs, self._outputs.passed * scales / scales[:, None])
                whole[order] = _rounded(weight[order] / scales, inputs, outputs, self._grid, start, end)
            else:
                inputs = Axis(self._curvature[self._group] * costs[:, None], inputs.passed[self._group])
                whole[order] = _rounded_apart(weight[order] / scales, inputs, self._grid, start, end)
        kernel = (whole * scales).reshape(layer.kernel.shape)
        shift = self._mean[:, None] @ by_group(layer.kernel - kernel, len(self._mean))
        return Weights(kernel, layer.bias + shift.ravel(), scales)

    def _widening(self, sizes: np.ndarray) -> np.ndarray:
        """How much coarser each channel must be for the levels to reach its weights, whose `sizes` are in scales."""
        widening, high = np.ones(sizes.shape[1]), self._grid.high
        for channel in np.flatnonzero(sizes.max(0) > high):
            options, group = (
                2 ** np.arange(0, math.log2(sizes[:, channel].max() / high) + 0.5, 0.5),
                self._group[channel],
            )
            clipped = np.maximum(sizes[:, channel] - high * options[:, None], 0)
            errors = clipped**2 @ self._variance[group] + self._curvature[group].sum() * options**2 / 12
            widening[channel] = options[errors.argmin()]
        return widening


def _rounded_apart(weight: np.ndarray, inputs: Axis, grid: Levels, done: int, end: int) -> np.ndarray:
    """`_rounded` where each output has `inputs` of its own, whose curvatures are costs in bits."""
    whole, error = np.round(weight), np.zeros_like(weight)
    bits = _code_lengths(_counts(np.clip(whole, grid.low, grid.high), grid) + 0.5)
    for row in range(done, len(weight)):
        aim = weight[row] + np.einsum("oi,io->o", inputs.passed[:, row], error)
        whole[row] = (_best_level(aim, inputs.curvature[:, row], bits, grid) if row < end else aim) * (weight[row] != 0)
        error[row] = weight[row] - whole[row]
    return whole


def _rounded(weight: np.ndarray, inputs: Axis, outputs: Axis, grid: Levels, done: int, end: int) -> np.ndarray:
    """`weight` [inputs, out], given in scales, with whole numbers up to row `end` and the rest making up for them.

    The axes' curvatures multiply to a cost in bits.
    """
    guess = np.clip(np.round(weight[done:] * 0.8), grid.low, grid.high)
    whole, carried = np.round(weight), np.zeros_like(weight)
    counts = _counts(guess, grid) * min(1, 4000 / weight.size) + 0.02 + _counts(whole[:done], grid)
    for start in range(done, end, _BLOCK):
        rows = slice(start, min(start + _BLOCK, end))
        owed = inputs.passed[rows, done:start] @ carried[done:start]
        block = Axis(inputs.curvature[rows], inputs.passed[rows, rows])
        bits = _code_lengths(counts)
        whole[rows], carried[rows] = _block(weight[rows], owed, block, outputs, bits, grid)
        counts = counts + _counts(whole[rows], grid)
    owed = inputs.passed[end:, :end] @ (weight[:end] - whole[:end])
    change = scipy.linalg.solve_triangular(inputs.passed[end:, end:], owed, lower=True, check_finite=False)
    whole[end:] = weight[end:] + change * (weight[end:] != 0)
    return whole


def _block(
    weight: np.ndarray, owed: np.ndarray, inputs: Axis, outputs: Axis, bits: np.ndarray, grid: Levels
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
        own = weight[at]
        error[at] = missed = own - _best_level(aim, costs[at], bits, grid) * (own != 0)
        carried[at[::-1]] = beside + missed
    return np.round(weight - error), carried.T


def _best_level(aim: np.ndarray, cost: np.ndarray, bits: np.ndarray, grid: Levels) -> np.ndarray:
    """Of zero and the two levels around each `aim`, the one with the least squared error times `cost`, plus bits."""
    below = np.minimum(np.maximum(np.floor(aim), grid.low), grid.high - 1)
    options = np.array([0 * below, below, below + 1])
    total = cost * np.square(aim - options) + bits[options.astype(np.intp) - grid.low]
    return options[total.argmin(0), np.arange(len(aim))]


def _code_lengths(counts: np.ndarray) -> np.ndarray:
    return -np.log2(counts / counts.sum()).astype(np.float32)


def _counts(whole: np.ndarray, grid: Levels) -> np.ndarray:
    return np.bincount(whole.astype(int).ravel() - grid.low, minlength=grid.high - grid.low + 1)
