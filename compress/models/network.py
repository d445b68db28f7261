"""A detector as a Keras model."""

from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np

from compress.models.detector import FLAT_PICTURE, Detector
from compress.models.graph import LEAK, Conv, Pool, convs, walk
from compress.system.framework import keras, tf


class Kernel(keras.layers.Layer):
    """Gives a convolution its kernel. Compression methods subclass it, to train the kernel that will be shipped."""

    def __init__(self, value: np.ndarray) -> None:
        super().__init__()
        self.value = tf.Variable(value)
        self.spread = float(np.sqrt(np.mean(np.square(value))))  # Learning rates are relative to this.

    def read(self) -> tf.Tensor:
        return tf.convert_to_tensor(self.value)

    def advance(self, progress: float) -> None:
        """Called every few steps with the share of training done, and with 1 at the end."""


KernelMaker = Callable[[str, np.ndarray], Kernel]


def free_kernel(name: str, value: np.ndarray) -> Kernel:
    return Kernel(value)


class Network(keras.Model):
    """RGB pixels [batch, height, width, 3] of any size to the head's output.

    A detector that has activation ranges is run with its activations rounded as in int8. Any other computes in
    `arithmetic`, while its weights and its output stay float32.
    """

    def __init__(self, detector: Detector, kernel: KernelMaker = free_kernel, arithmetic: str = "float32") -> None:
        super().__init__()
        self.start = detector
        self._arithmetic = "float32" if detector.ranges else arithmetic
        self.kernels = {name: kernel(name, value) for name, value in detector.kernels.items()}
        self.biases = {name: tf.Variable(value) for name, value in detector.biases.items()}

    def call(self, pixels: tf.Tensor, dropout: float = 0.0) -> tf.Tensor:
        return tf.cast(self.activations(pixels, dropout)[self.start.graph[-1].name], tf.float32)

    def activations(self, pixels: tf.Tensor, dropout: float = 0.0) -> dict[str, tf.Tensor]:
        """Every node's output. `dropout` acts on what the head reads."""
        if pixels.shape[0] == 1:  # oneDNN gives a lone picture to its reference code, which is 300 times slower.
            return {name: x[:1] for name, x in self.activations(tf.concat([pixels, pixels], 0), dropout).items()}
        head = self.start.graph[-1]

        def conv(layer: Conv, x: tf.Tensor) -> tf.Tensor:
            if dropout and layer == head:
                x = tf.nn.dropout(x, dropout)
            operands = x, self.kernels[layer.name].read(), self.biases[layer.name]
            x = convolve(layer, *(tf.cast(operand, self._arithmetic) for operand in operands))
            if layer.name in self.start.ranges:
                x = tf.quantization.fake_quant_with_min_max_args(x, *self.start.ranges[layer.name])
            return x

        return forward(self.start, pixels, conv)

    def advance(self, progress: float) -> None:
        for kernel in self.kernels.values():
            kernel.advance(progress)

    def detector(self) -> Detector:
        """The weights as they stand."""
        kernels = {name: kernel.read().numpy() for name, kernel in self.kernels.items()}
        return replace(self.start, kernels=kernels, biases={n: bias.numpy() for n, bias in self.biases.items()})

    def rates(self, paces: Mapping[str, float]) -> list[tuple[tf.Variable, float, float]]:
        """The variables to train, each with the size of a natural change to it and its layer's pace, if not 0."""
        found = []
        for layer in convs(self.start.graph):
            if pace := paces.get(layer.name, 1.0):
                kernel = self.kernels[layer.name]
                # A new head starts small so as to be quiet, which is no reason for it to learn slowly.
                free_head = not layer.activation and not self.start.steps and kernel.value.shape.rank == 4
                least = float(np.prod(kernel.value.shape[:3])) ** -0.5 if free_head else 0.0
                found.append((kernel.value, max(kernel.spread, least), pace))
                found.append((self.biases[layer.name], 0.1, pace))  # Activations are kept near unit size.
        return found


def forward(
    detector: Detector, pixels: tf.Tensor, conv: Callable[[Conv, tf.Tensor], tf.Tensor]
) -> dict[str, tf.Tensor]:
    return walk(detector.graph, normalised(detector, pixels), conv, pooled, lambda _, parts: tf.concat(parts, -1))


def normalised(detector: Detector, pixels: tf.Tensor) -> tf.Tensor:
    about, x = detector.description, tf.cast(pixels, tf.float32)
    if about.standardised:
        mean, variance = tf.nn.moments(x, (1, 2, 3), keepdims=True)
        x = (x - mean) * tf.math.rsqrt(variance + FLAT_PICTURE)
    return (x - tuple(about.mean)) * (1 / about.std[0])


def pooled(pool: Pool, x: tf.Tensor) -> tf.Tensor:
    return tf.nn.max_pool2d(x, pool.size, pool.stride, pool.padding.upper())


def convolve(layer: Conv, x: tf.Tensor, kernel: tf.Tensor, bias: tf.Tensor) -> tf.Tensor:
    return activated(layer, tf.nn.bias_add(tf.nn.conv2d(x, kernel, layer.stride, layer.padding.upper()), bias))


def activated(layer: Conv, x: tf.Tensor) -> tf.Tensor:
    if layer.activation == "leaky":
        return tf.nn.leaky_relu(x, LEAK)
    return tf.nn.relu(x) if layer.activation else x
