"""Gradual magnitude pruning (Zhu and Gupta 2017), by TFMOT on each layer's Keras form."""

import numpy as np

from compress.graph.operators.layers import Depthwise, Layer
from compress.system.framework import model_optimization, tf
from compress.training.kernels import Kernel

_TICKS = 1000  # TFMOT's schedule counts steps. It is given the share of training done, in thousandths.
_DONE_AT = 0.6  # The rest of training recovers.


def pruned_kernel(layer: Layer, value: np.ndarray, sparsity: float) -> Kernel:
    """TFMOT leaves depthwise kernels whole: they hold few weights, and each matters."""
    return Kernel(layer, value) if isinstance(layer, Depthwise) else PrunedKernel(layer, value, sparsity)


class PrunedKernel(Kernel):
    """A kernel whose smallest weights are masked, more of them as training goes on, up to `sparsity`."""

    def __init__(self, layer: Layer, value: np.ndarray, sparsity: float) -> None:
        super().__init__(layer, value)
        tfmot, keras = model_optimization()
        kept = max(1, round(value.size * (1 - sparsity)))
        schedule = tfmot.sparsity.keras.PolynomialDecay(0.0, 1 - kept / value.size, 0, _TICKS, frequency=1)
        stock, shape = layer.keras_layer(keras.layers, value, np.zeros(value.shape[3]))
        self._pruner = tfmot.sparsity.keras.prune_low_magnitude(stock, schedule)
        self._pruner.build(shape)
        self._mask = tf.Variable(value != 0, trainable=False)

    def read(self) -> tf.Tensor:
        return tf.where(self._mask, self.value, 0.0)

    @property
    def state(self) -> list[tf.Variable]:
        return [self.value, self._mask, self._pruner.pruning_step]

    def advance(self, progress: float) -> None:
        tick, pruner = max(1, round(_TICKS * min(1, progress / _DONE_AT))), self._pruner
        if tick != pruner.pruning_step:
            pruner.pruning_step.assign(tick)
            pruner.layer.kernel.assign(tf.reshape(self.read(), pruner.layer.kernel.shape))
            pruner.pruning_obj.conditional_mask_update()
            pruner.pruning_obj.weight_mask_op()
            self._mask.assign(tf.reshape(pruner.layer.kernel != 0, self._mask.shape))
