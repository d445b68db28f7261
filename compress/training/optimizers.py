"""Update rules. They take gradients already summed over replicas, so their state is the same on every worker."""

from collections.abc import Sequence

import numpy as np
import scipy.linalg

from compress.system.framework import tf


class Momentum:
    """SGD with momentum 0.9, for one variable."""

    RELATIVE = False  # whether directions are of unit size, and so to be scaled to the variable's

    def __init__(self, shape: Sequence[int]) -> None:
        self._velocity = tf.Variable(tf.zeros(shape))
        self.state = [self._velocity]

    def direction(self, gradient: tf.Tensor, step: tf.Tensor) -> tf.Tensor:
        return self._velocity.assign(0.9 * self._velocity + gradient)

    def refresh(self) -> None:
        """Work too slow to do at every step."""


class Adam(Momentum):
    """Kingma and Ba 2015."""

    RELATIVE = True
    FIRST, SECOND = 0.9, 0.99

    def __init__(self, shape: Sequence[int]) -> None:
        super().__init__(shape)
        self._power = tf.Variable(tf.zeros(shape))
        self.state.append(self._power)

    def direction(self, gradient: tf.Tensor, step: tf.Tensor) -> tf.Tensor:
        velocity = self._velocity.assign_add((1 - self.FIRST) * (gradient - self._velocity))
        power = self._power.assign_add((1 - self.SECOND) * (tf.square(gradient) - self._power))
        unbias = tf.sqrt(1 - self.SECOND ** (step + 1)) / (1 - self.FIRST ** (step + 1))
        return velocity * tf.math.rsqrt(power + 1e-16) * unbias


class Soap(Adam):
    """Adam in the eigenbasis of the gradient's covariance along each axis of a kernel (Vyas et al. 2024).

    A kernel is taken as [taps, in, out]. Anything else gets plain Adam.
    """

    _OBSERVE_EVERY = 4

    def __init__(self, shape: Sequence[int]) -> None:
        self._axes = (shape[0] * shape[1], shape[2], shape[3]) if len(shape) == 4 else ()
        super().__init__(self._axes or shape)
        self._covariances = [tf.Variable(tf.zeros((n, n))) for n in self._axes]
        self._bases = [tf.Variable(tf.eye(n)) for n in self._axes]
        self.state += self._covariances + self._bases

    def direction(self, gradient: tf.Tensor, step: tf.Tensor) -> tf.Tensor:
        if not self._axes:
            return super().direction(gradient, step)
        cube = tf.reshape(gradient, self._axes)
        tf.cond((step < 40) | (step % self._OBSERVE_EVERY == 0), lambda: self._observe(cube), lambda: None)
        direction = super().direction(_turned(cube, self._bases), step)
        return tf.reshape(_turned(direction, self._bases, back=True), gradient.shape)

    def _observe(self, cube: tf.Tensor) -> None:
        for axis, covariance in enumerate(self._covariances):
            rows = tf.reshape(tf.transpose(cube, np.roll((0, 1, 2), -axis)), (self._axes[axis], -1))
            covariance.assign(0.97 * covariance + tf.matmul(rows, rows, transpose_b=True))

    def refresh(self) -> None:
        turns = []
        for covariance, basis in zip(self._covariances, self._bases, strict=True):
            fresh = tf.constant(scipy.linalg.eigh(covariance.numpy(), driver="evd")[1].astype(np.float32))
            turns.append(tf.matmul(basis, fresh, transpose_a=True))
            basis.assign(fresh)
        if turns:
            self._velocity.assign(_turned(self._velocity, turns))
            self._power.assign(_turned(self._power, [tf.square(turn) for turn in turns]))


def _turned(cube: tf.Tensor, bases: Sequence[tf.Tensor], back: bool = False) -> tf.Tensor:
    """`cube` [taps, in, out] in the bases given as columns, or back from them."""
    taps, inputs, outputs = cube.shape
    if taps > 1:
        cube = tf.matmul(bases[0], tf.reshape(cube, (taps, -1)), transpose_a=not back)
    cube = tf.matmul(bases[1], tf.reshape(cube, (taps, inputs, outputs)), transpose_a=not back)
    return tf.reshape(tf.matmul(tf.reshape(cube, (-1, outputs)), bases[2], transpose_b=back), (taps, inputs, outputs))


OPTIMIZERS: dict[str, type[Momentum]] = {"sgd": Momentum, "adam": Adam, "soap": Soap}
