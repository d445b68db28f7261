"""Changing a layer's weights one after another, while those still to come make up for the error.

Errors are passed on to later inputs (GPTQ, Frantar et al. 2023) and to later outputs (YAQA, Tseng et al. 2025).
Rounding, pruning and clustering differ only in the `Choice` of values that a weight has.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import scipy.linalg

from compress.methods.statistics import Moments, by_group

_BLOCK = 128  # rows whose errors are passed on together
_MOST_SKEW = 3.0  # of the inputs' mean curvature over a typical one's. Past it a few inputs bear nearly all the loss.


class Weights(NamedTuple):
    kernel: np.ndarray
    bias: np.ndarray
    scales: np.ndarray  # [out]: the unit that values are chosen in
    levels: np.ndarray | None = None  # the whole numbers to choose among, if not all of the grid's


class Axis(NamedTuple):
    """A kernel's inputs or outputs, in the order that they are changed. There may be a first axis of groups."""

    curvature: np.ndarray  # what an error costs once the later ones have made up for it
    passed: np.ndarray  # [this one, an earlier one]: how much of that error it makes up for

    @staticmethod
    def of(matrix: np.ndarray) -> Axis:
        turned = matrix[..., ::-1, ::-1]
        root = np.linalg.cholesky(turned) if matrix.ndim == 3 else scipy.linalg.cholesky(turned, lower=True)
        root = root[..., ::-1, ::-1]
        diagonal = np.diagonal(root, axis1=-2, axis2=-1)
        return Axis(diagonal**2, np.ascontiguousarray((root / diagonal[..., None, :]).mT, np.float32))


class Choice:
    """The values that a weight may take. This one allows any."""

    def best(self, aim: np.ndarray, cost: np.ndarray) -> np.ndarray:
        """For weights that would be `aim`, and whose squared errors are worth `cost` bits."""
        return aim

    def note(self, values: np.ndarray) -> None:
        """Is told what has been chosen, so that its code lengths can follow."""


Choices = Callable[[np.ndarray], Choice]  # from the weights that are to be changed, in scales


class Compensator:
    """Of one layer."""

    def __init__(self, moments: Moments) -> None:
        blocks, outputs = [own for _, own in moments.blocks()], len(moments.fisher)
        self._mean = np.hstack([own.mean for own in blocks])
        groups = len(self._mean)
        self.group = np.arange(outputs) // (outputs // groups)  # of each output
        variances = [np.einsum("gii->gi", own.covariance) for own in blocks]
        self.variance, self._inputs, orders = np.hstack(variances), [], []
        for own, variance in zip(blocks, variances, strict=True):
            # The inputs that vary most go first, while there are still many weights to make up for them.
            orders.append(order := np.argsort(-variance.sum(0), kind="stable"))
            covariance = own.covariance.take(order, 1).take(order, 2)
            self._inputs.append(Axis.of(covariance if groups > 1 else covariance[0]))
        self._order = np.array(orders) + len(order) * np.arange(len(blocks))[:, None]  # [blocks, a block's inputs]
        # Outputs of different groups read different inputs, so they cannot make up for each other.
        self._outputs = Axis.of(moments.fisher) if groups == 1 else Axis(moments.sensitivity, np.empty(0))
        self.curvature = np.atleast_2d(np.hstack([axis.curvature for axis in self._inputs]))  # [groups, inputs]
        left = np.exp(np.log(self._outputs.curvature / moments.sensitivity).mean())
        usual = np.maximum(np.exp(np.log(self.curvature).mean(1)), self.curvature.mean(1) / _MOST_SKEW)
        self.typical = usual[self.group] * left * moments.sensitivity  # [out]

    def curvatures(self) -> np.ndarray:
        """[inputs, out]: the loss from a squared error in each weight, after compensation."""
        return (self.curvature[self.group] * self._outputs.curvature[:, None]).T[np.argsort(self._order.ravel())]

    def first(self, share: float) -> np.ndarray:
        """[inputs]: whether each is in the `share` that is changed first."""
        return (np.argsort(self._order) < int(share * self._order.shape[1])).ravel()

    def changed(
        self,
        layer: Weights,
        lambda_: float,
        choices: Choices,
        kept: np.ndarray | None = None,
        span: tuple[float, float] = (0.0, 1.0),
    ) -> Weights:
        """With the `span` of its inputs chosen, when a bit is worth `lambda_`. Earlier inputs stay as they are, and
        later ones only make up for the rest. Weights that are not `kept`, by default its zeros, end as zero."""
        weight, scales = layer.kernel.reshape(-1, len(layer.bias)), layer.scales.astype(np.float32)
        kept = weight != 0 if kept is None else kept.reshape(weight.shape)
        rows = range(*(int(each * self._order.shape[1]) for each in span))
        costs, values = self._outputs.curvature * scales**2 / lambda_, np.empty(weight.shape, np.float32)
        for order, inputs in zip(self._order, self._inputs, strict=True):
            own = (weight[order] / scales).astype(np.float32)
            choice = choices(own[rows.start :])
            choice.note(own[: rows.start])
            if len(self._mean) == 1:
                outputs = Axis(costs, self._outputs.passed * scales / scales[:, None])
                values[order] = _chosen(own, kept[order], inputs, outputs, choice, rows)
            else:
                inputs = Axis(self.curvature[self.group] * costs[:, None], inputs.passed[self.group])
                values[order] = _chosen_apart(own, kept[order], inputs, choice, rows)
        kernel = (values * scales).reshape(layer.kernel.shape)
        shift = self._mean[:, None] @ by_group(layer.kernel - kernel, len(self._mean))
        return layer._replace(kernel=kernel, bias=layer.bias + shift.ravel())


def _chosen_apart(weight: np.ndarray, kept: np.ndarray, inputs: Axis, choice: Choice, rows: range) -> np.ndarray:
    """`_chosen` where each output has `inputs` of its own, whose curvatures are costs in bits."""
    values, error = weight.copy(), np.zeros_like(weight)
    for row in range(rows.start, len(weight)):
        aim = weight[row] + np.einsum("oi,io->o", inputs.passed[:, row], error)
        values[row] = (choice.best(aim, inputs.curvature[:, row]) if row in rows else aim) * kept[row]
        error[row] = weight[row] - values[row]
    return values


def _chosen(
    weight: np.ndarray, kept: np.ndarray, inputs: Axis, outputs: Axis, choice: Choice, rows: range
) -> np.ndarray:
    """`weight` [inputs, out] with its `rows` chosen, and the later ones making up for them.

    The axes' curvatures multiply to a cost in bits.
    """
    values, carried, done, end = weight.copy(), np.zeros_like(weight), rows.start, rows.stop
    for start in range(done, end, _BLOCK):
        own = slice(start, min(start + _BLOCK, end))
        owed = inputs.passed[own, done:start] @ carried[done:start]
        block = Axis(inputs.curvature[own], inputs.passed[own, own])
        values[own], carried[own] = _block(weight[own], kept[own], owed, block, outputs, choice)
        choice.note(values[own])
    owed = inputs.passed[end:, :end] @ (weight[:end] - values[:end])
    change = scipy.linalg.solve_triangular(inputs.passed[end:, end:], owed, lower=True, check_finite=False)
    values[end:] = (weight[end:] + change) * kept[end:]
    return values


def _block(
    weight: np.ndarray, kept: np.ndarray, owed: np.ndarray, inputs: Axis, outputs: Axis, choice: Choice
) -> tuple[np.ndarray, np.ndarray]:
    """The chosen values, and the errors that later inputs must make up for.

    A weight depends on those above it and to its left, so a whole anti-diagonal is chosen at once. In a flat array,
    that is a slice.
    """
    height, width = weight.shape
    error, carried = np.zeros((height, width), np.float32), np.zeros((width, height), np.float32)
    costs, wanted = np.outer(inputs.curvature, outputs.curvature).astype(np.float32).ravel(), (weight + owed).ravel()
    weight, kept, values = weight.ravel(), kept.ravel(), np.empty(weight.size, np.float32)
    # Columns are stored last first, so that those of a diagonal run the same way as its rows.
    flat_error, flat_carried, across = error.ravel(), carried.ravel(), outputs.passed[::-1].astype(np.float32)
    for diagonal in range(height + width - 1):
        top, bottom = max(0, diagonal - width + 1), min(height, diagonal + 1)
        rows, columns = slice(top, bottom), slice(width - 1 - diagonal + top, width - 1 - diagonal + bottom)
        at = slice(diagonal + top * (width - 1), diagonal + (bottom - 1) * (width - 1) + 1, width - 1 or 1)
        beside = np.vecdot(error[rows], across[columns])
        aim = wanted[at] + beside + np.vecdot(inputs.passed[rows], carried[columns])
        values[at] = chosen = choice.best(aim, costs[at]) * kept[at]
        flat_error[at] = missed = weight[at] - chosen
        flat_carried[columns.start * height + top :: height + 1][: bottom - top] = beside + missed
    return values.reshape(height, width), carried[::-1].T
