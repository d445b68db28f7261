"""Weight sharing (Han et al. 2016): a kernel keeps a few values, and training then moves those."""

import numpy as np

from compress.models.network import Kernel
from compress.system.framework import keras, tf, tfmot


def clustered(kernel: np.ndarray, count: int) -> np.ndarray:
    """`kernel` with at most `count` values, of which zero is one. TFMOT assigns the weights, and zeros stay zero."""
    nonzero = kernel[kernel != 0]
    if len(np.unique(nonzero)) < count:
        return kernel
    clustering = tfmot.clustering.keras
    layer = keras.layers.Dense(len(nonzero), use_bias=False, kernel_initializer=lambda *_, **__: nonzero[None])
    # Evenly spaced starts, as in the paper: the few large weights matter most, and density would starve them.
    wrapped = clustering.cluster_weights(layer, count - 1, clustering.CentroidInitialization.LINEAR)
    wrapped.build((1, 1))
    member = wrapped.pulling_indices["kernel"].numpy()[0]
    means = np.bincount(member, nonzero) / np.maximum(np.bincount(member), 1)
    result = np.zeros_like(kernel)
    result[kernel != 0] = means[member]
    return result


class SharedKernel(Kernel):
    """A kernel trained through its shared values, so that equal weights stay equal and zeros stay zero."""

    def __init__(self, name: str, value: np.ndarray) -> None:
        shared, member = np.unique(value, return_inverse=True)
        super().__init__(shared)
        self.spread = float(value.std()) / 4
        self._member = tf.constant(member.reshape(value.shape), tf.int32)
        self._nonzero = tf.constant(shared != 0, tf.float32)

    def read(self) -> tf.Tensor:
        return tf.gather(self.value * self._nonzero, self._member)
