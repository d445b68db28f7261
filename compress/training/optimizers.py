"""Update rules. They take gradients already summed over replicas, so their state is the same on every worker.

Each works on all variables as one vector: an operation for each would take longer to launch than to do.
"""

import math
from collections.abc import Sequence

import numpy as np
import scipy.linalg

from compress.graph.node import Shape
from compress.system.framework import tf

Tensors = Sequence[tf.Tensor]  # one for each variable
_MOST_TURNED = 2_000_000  # weights in a kernel. To turn more takes several times as long as the step's own passes.


def flattened(tensors: Tensors) -> tf.Tensor:
    return tf.concat([tf.reshape(tensor, (-1,)) for tensor in tensors], 0)


def unflattened(vector: tf.Tensor, shapes: Sequence[Shape]) -> list[tf.Tensor]:
    return list(map(tf.reshape, tf.split(vector, list(map(math.prod, shapes))), shapes, strict=True))


class Momentum:
    """SGD with momentum 0.9."""

    RELATIVE = False  # whether directions are of unit size, and so to be scaled to the variable's

    def __init__(self, shapes: Sequence[Shape]) -> None:
        self._shapes = shapes
        self._velocity = tf.Variable(tf.zeros(sum(map(math.prod, shapes))))
        self.state = [self._velocity]

    def directions(self, gradient: tf.Tensor, step: tf.Tensor) -> Tensors:
        """For each variable, from the `flattened` gradients."""
        return unflattened(self._velocity.assign(0.9 * self._velocity + gradient), self._shapes)

    def refresh(self) -> None:
        """Work too slow to do at every step."""


class Adam(Momentum):
    """Kingma and Ba 2015."""

    RELATIVE = True
    FIRST, SECOND = 0.9, 0.99

    def __init__(self, shapes: Sequence[Shape]) -> None:
        super().__init__(shapes)
        self._power = tf.Variable(tf.zeros_like(self._velocity))
        self.state.append(self._power)

    def directions(self, gradient: tf.Tensor, step: tf.Tensor) -> Tensors:
        velocity = self._velocity.assign_add((1 - self.FIRST) * (gradient - self._velocity))
        power = self._power.assign_add((1 - self.SECOND) * (tf.square(gradient) - self._power))
        unbias = tf.sqrt(1 - self.SECOND ** (step + 1)) / (1 - self.FIRST ** (step + 1))
        return unflattened(velocity * tf.math.rsqrt(power + 1e-16) * unbias, self._shapes)


class Soap(Adam):
    """Adam in the eigenbasis of the gradient's covariance along each axis of a kernel (Vyas et al. 2024).

    A kernel is taken as [taps, in, out]. A very large one, and anything else, gets plain Adam.
    """

    _OBSERVE_EVERY = 4

    def __init__(self, shapes: Sequence[Shape]) -> None:
        super().__init__(shapes)
        self._axes = [[_Axis(shape, axis) for axis in _turned_axes(shape)] for shape in shapes]
        self.state += [variable for axes in self._axes for axis in axes for variable in (axis.covariance, axis.basis)]

    def directions(self, gradient: tf.Tensor, step: tf.Tensor) -> Tensors:
        gradients = unflattened(gradient, self._shapes)
        tf.cond((step < 40) | (step % self._OBSERVE_EVERY == 0), lambda: self._observe(gradients), lambda: None)
        bases = [[axis.basis.read_value() for axis in axes] for axes in self._axes]
        turned = super().directions(flattened(self._turned(gradients, bases)), step)
        return list(map(tf.reshape, self._turned(turned, bases, back=True), self._shapes, strict=True))

    def _observe(self, gradients: Tensors) -> None:
        for gradient, axes in zip(gradients, self._axes, strict=True):
            for axis in axes:
                axis.observe(gradient)

    def refresh(self) -> None:
        turns = [[axis.refresh() for axis in axes] for axes in self._axes]
        squares = [list(map(tf.square, each)) for each in turns]
        for moment, bases in ((self._velocity, turns), (self._power, squares)):
            moment.assign(flattened(self._turned(unflattened(moment, self._shapes), bases)))

    def _turned(self, tensors: Tensors, bases: Sequence[Tensors], back: bool = False) -> Tensors:
        turned = []
        for tensor, axes, each in zip(tensors, self._axes, bases, strict=True):
            for axis, basis in zip(axes, each, strict=True):
                tensor = axis.turned(tensor, basis, back)
            turned.append(tensor)
        return turned


def _turned_axes(shape: Shape) -> list[int]:
    """Of [taps, in, out]. A depthwise kernel's channels have nothing to do with each other."""
    if len(shape) != 4 or math.prod(shape) > _MOST_TURNED:
        return []
    sides = (shape[0] * shape[1], shape[2], shape[3] if shape[2] > 1 else 1)
    return [axis for axis, side in enumerate(sides) if side > 1]


class _Axis:
    """One of a kernel's [taps, in, out]."""

    def __init__(self, shape: Shape, axis: int) -> None:
        cube = (shape[0] * shape[1], shape[2], shape[3])
        self._before, self._side, self._after = math.prod(cube[:axis]), cube[axis], math.prod(cube[axis + 1 :])
        self.covariance = tf.Variable(tf.zeros((self._side, self._side)))
        self.basis = tf.Variable(tf.eye(self._side))

    def _laid_out(self, tensor: tf.Tensor) -> tf.Tensor:
        """[..., side] for the last axis, and [..., side, after] for another."""
        if self._after == 1:
            return tf.reshape(tensor, (-1, self._side))
        return tf.reshape(tensor, (self._side, -1) if self._before == 1 else (-1, self._side, self._after))

    def observe(self, gradient: tf.Tensor) -> None:
        last, x = self._after == 1, self._laid_out(gradient)
        product = tf.matmul(x, x, transpose_a=last, transpose_b=not last)
        self.covariance.assign(0.97 * self.covariance + (tf.reduce_sum(product, 0) if x.shape.rank > 2 else product))

    def turned(self, tensor: tf.Tensor, basis: tf.Tensor, back: bool) -> tf.Tensor:
        """In the basis given as columns, or back from it."""
        if self._after == 1:
            return tf.matmul(self._laid_out(tensor), basis, transpose_b=back)
        return tf.matmul(basis, self._laid_out(tensor), transpose_a=not back)

    def refresh(self) -> tf.Tensor:
        """The turn from the old basis to the new."""
        fresh = tf.constant(scipy.linalg.eigh(self.covariance.numpy(), driver="evd")[1].astype(np.float32))
        turn = tf.matmul(self.basis, fresh, transpose_a=True)
        self.basis.assign(fresh)
        return turn


OPTIMIZERS: dict[str, type[Momentum]] = {"sgd": Momentum, "adam": Adam, "soap": Soap}
