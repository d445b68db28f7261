"""What gives a layer its kernel in training. A subclass keeps a constraint, so that the shipped kernel is trained."""

from collections.abc import Callable, Mapping

import numpy as np

from compress.graph.operators.layers import Layer
from compress.system.framework import tf


class Kernel:
    def __init__(self, layer: Layer, value: np.ndarray) -> None:
        self.value = tf.Variable(value)
        self.spread = float(np.sqrt(np.mean(np.square(value))))  # Learning rates are relative to this.

    def read(self) -> tf.Tensor:
        return tf.convert_to_tensor(self.value)

    @property
    def state(self) -> list[tf.Variable]:
        """What a checkpoint must hold."""
        return [self.value]

    def advance(self, progress: float) -> None:
        """Called every few steps with the share of training done, and with 1 at the end."""


KernelMaker = Callable[[Layer, np.ndarray], Kernel]


class SharedKernel(Kernel):
    """Trained through its shared values, so that equal weights stay equal and zeros stay zero."""

    def __init__(self, layer: Layer, value: np.ndarray) -> None:
        shared, member = np.unique(value, return_inverse=True)
        super().__init__(layer, shared)
        self.spread = float(value.std()) / 4
        self._member = tf.constant(member.reshape(value.shape), tf.int32)
        self._nonzero = tf.constant(shared != 0, tf.float32)

    def read(self) -> tf.Tensor:
        return tf.gather(self.value * self._nonzero, self._member)


class PartlyFrozenKernel(Kernel):
    """Its zeros stay zero, and its `frozen` inputs [height × width × in], by layer, keep their weights."""

    def __init__(self, layer: Layer, value: np.ndarray, frozen: Mapping[str, np.ndarray] | None = None) -> None:
        super().__init__(layer, value)
        rows = frozen[layer.name].reshape(*value.shape[:3], 1) if frozen else False
        self._start, self._frozen = tf.constant(value), tf.constant(rows | (value == 0))

    def read(self) -> tf.Tensor:
        return tf.where(self._frozen, self._start, self.value)
