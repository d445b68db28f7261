"""Gradual magnitude pruning (Zhu and Gupta 2017), with TFMOT choosing the weights."""

import numpy as np

from compress.models.network import Kernel
from compress.system.framework import keras, tf, tfmot

_TICKS = 1000  # TFMOT's schedule counts steps. It is given the share of training done, in thousandths.
_DONE_AT = 0.6  # The rest of training recovers.


class PrunedKernel(Kernel):
    """A kernel whose smallest weights are masked, more of them as training goes on, up to `sparsity`."""

    def __init__(self, name: str, value: np.ndarray, sparsity: float) -> None:
        super().__init__(value)
        kept = max(1, round(value.size * (1 - sparsity)))
        schedule = tfmot.sparsity.keras.PolynomialDecay(0.0, 1 - kept / value.size, 0, _TICKS, frequency=1)
        # Magnitude pruning sees only a bag of weights, so a dense layer with one input can stand in for any kernel.
        stand_in = keras.layers.Dense(value.size, use_bias=False, kernel_initializer="zeros")
        self._pruner = tfmot.sparsity.keras.prune_low_magnitude(stand_in, schedule)
        self._pruner.build((1, 1))
        self._mask = tf.Variable(value != 0, trainable=False)

    def read(self) -> tf.Tensor:
        return tf.where(self._mask, self.value, 0.0)

    def advance(self, progress: float) -> None:
        tick = max(1, round(_TICKS * min(1, progress / _DONE_AT)))
        if tick != self._pruner.pruning_step:
            self._pruner.pruning_step.assign(tick - 1)
            self._pruner.layer.kernel.assign(tf.reshape(self.read(), (1, -1)))
            self._pruner(tf.zeros((1, 1)), training=True)
            self._mask.assign(tf.reshape(self._pruner.layer.kernel != 0, self._mask.shape))
