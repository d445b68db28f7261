"""A depthwise convolution whose gradients stay on oneDNN's fast paths. Off them they are 20 to 50 times slower."""

from typing import Any

from compress.graph.operators.layers import Depthwise
from compress.graph.operators.window import margins
from compress.system.framework import tf

_WIDEST = 3  # kernel whose own gradient has a fast path


def depthwise(layer: Depthwise, x: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    """What `layer.forward` gives."""
    if layer.dilation > 1:
        return layer.forward(tf, x, kernel, bias)
    strides, padding = (1, layer.stride, layer.stride, 1), layer.padding.upper()

    @tf.custom_gradient
    def convolved(x: tf.Tensor, kernel: tf.Tensor) -> tuple[tf.Tensor, Any]:
        def gradients(upstream: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
            kind = x.dtype if layer.stride == 1 else tf.float32
            operands = tf.cast(kernel, kind), tf.cast(upstream, kind)
            of_input = tf.nn.depthwise_conv2d_backprop_input(x.shape, *operands, strides, padding)
            return tf.cast(of_input, x.dtype), _kernel_gradient(layer, x, kernel.shape, upstream)

        return tf.nn.depthwise_conv2d(x, kernel, strides, padding), gradients

    return tf.nn.bias_add(convolved(x, tf.reshape(kernel, (*kernel.shape[:2], x.shape[-1], -1))), bias)


def _kernel_gradient(layer: Depthwise, x: tf.Tensor, shape: tf.TensorShape, upstream: tf.Tensor) -> tf.Tensor:
    """A wide kernel's is taken a few columns at a time."""
    rows, columns, *channels = shape
    strides = (1, layer.stride, layer.stride, 1)
    if columns <= _WIDEST:
        return tf.nn.depthwise_conv2d_backprop_filter(x, shape, upstream, strides, layer.padding.upper())
    zeros = [
        margins(side, reach, layer.stride, layer.padding) for side, reach in zip(x.shape[1:3], shape, strict=False)
    ]
    x, parts = tf.pad(x, [(0, 0), *zeros, (0, 0)]), []
    for done in range(0, columns, _WIDEST):
        first = min(done, columns - _WIDEST)
        covered = x[:, :, first : first + (upstream.shape[2] - 1) * layer.stride + _WIDEST]
        part = tf.nn.depthwise_conv2d_backprop_filter(covered, (rows, _WIDEST, *channels), upstream, strides, "VALID")
        parts.append(part[:, done - first :])
    return tf.concat(parts, 1)
