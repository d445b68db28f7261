"""Weight sharing as Han et al. (2016) begin it, by TFMOT on each layer's Keras form."""

import numpy as np

from compress.graph.operators.layers import Depthwise, Layer
from compress.methods.nearest import value_count
from compress.system.framework import model_optimization


def evenly_clustered(layer: Layer, kernel: np.ndarray, count: int) -> np.ndarray:
    """`kernel` with at most `count` values, of which zero is one. TFMOT assigns the weights, and zeros stay zero.

    It leaves depthwise kernels as they are.
    """
    if value_count(kernel) <= count or isinstance(layer, Depthwise):
        return kernel
    tfmot, keras = model_optimization()
    stock, shape = layer.keras_layer(keras.layers, kernel, np.zeros(kernel.shape[3]))
    # Evenly spaced starts, as in the paper: the few large weights matter most, and density would starve them.
    wrapped = tfmot.clustering.keras.cluster_weights(
        stock, count - 1, tfmot.clustering.keras.CentroidInitialization.LINEAR
    )
    wrapped.build(shape)
    member = wrapped.pulling_indices["kernel"].numpy().reshape(kernel.shape)[kernel != 0]
    means = np.bincount(member, kernel[kernel != 0]) / np.maximum(np.bincount(member), 1)
    result = np.zeros_like(kernel)
    result[kernel != 0] = means[member]
    return result
