"""The operators that have weights. Every kernel is [height, width, in, out], where `in` counts one group's channels."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from compress.graph.node import LiteRead, LiteWrite, Node, Shape, Ties
from compress.graph.operators.layout import Reshape
from compress.graph.operators.window import Padding, Positive, margins, padding_code, padding_of, positions


class Layer(Node, frozen=True):
    """A linear map and a bias. The compression methods act on these, and see them all as convolutions."""

    FUSES = True
    MULTIPLY_COST = 1  # beside a plain convolution's
    STORAGE = 1  # of a weight, likewise
    LITE_CHANNEL_AXIS = 0  # where a stored kernel has its outputs

    def group_count(self, channels: int) -> int:
        """How many equal parts of its input `channels` are mapped apart."""
        return 1

    def shape(self, *inputs: Shape) -> Shape:
        x, kernel, bias = inputs
        if len(kernel) != 4 or not all(kernel) or bias != kernel[3:]:
            raise ValueError(f"{self.name} must be a kernel (height, width, in, out) with a bias (out)")
        groups = self.group_count(x[-1])
        if kernel[2] * groups != x[-1] or kernel[3] % groups:
            raise ValueError(f"{self.name} reads {kernel[2] * groups} channels, but is given {x[-1]}")
        return (*x[:-1], kernel[3])

    def channels(self, ties: Ties, width: int, *inputs: np.ndarray) -> np.ndarray:
        return ties.new(width) if self.group_count(len(inputs[0])) == 1 else super().channels(ties, width, *inputs)

    def patches(self, x: np.ndarray, kernel: Shape, positions: np.ndarray) -> np.ndarray:
        """What the kernel covers [n, taps, channels] at `positions` [n], which count through the output's pixels."""
        return x.reshape(-1, 1, x.shape[-1])[positions]

    def keras_layer(self, layers: Any, kernel: np.ndarray, bias: np.ndarray, channels: int = 0) -> tuple[Any, tuple]:
        """The stock layer holding these weights, and its input's shape. The input has `channels`, if
        the kernel does not tell them."""
        channels = channels or kernel.shape[2] * self.group_count(kernel.shape[3])
        layer, shape = self._unbuilt(layers, channels, kernel), (None,) * (3 if isinstance(self, Conv) else 1)
        layer.build((*shape, channels))
        layer.set_weights([kernel.reshape(layer.weights[0].shape), bias])
        return layer, (*shape, channels)

    def _unbuilt(self, layers: Any, channels: int, kernel: np.ndarray) -> Any:
        raise NotImplementedError

    def in_keras(self, layers: Any, *inputs: Any) -> Any:
        x, kernel, bias = inputs
        return self.keras_layer(layers, kernel, bias, x.shape[-1])[0](x)

    @property
    def keras_name(self) -> str:
        return self.name.replace("/", ".")

    def to_lite(self, kernel: np.ndarray) -> np.ndarray:
        return kernel.transpose(3, 0, 1, 2)

    def from_lite(self, stored: np.ndarray) -> np.ndarray:
        return stored.transpose(1, 2, 3, 0)


class Dense(Layer, frozen=True):
    """On the last axis. Its kernel is 1×1."""

    LITE = ("FULLY_CONNECTED",)

    def forward(self, tf: Any, *inputs: Any) -> Any:
        x, kernel, bias = inputs
        return tf.nn.bias_add(tf.tensordot(x, kernel[0, 0], 1), bias)

    def _unbuilt(self, layers: Any, channels: int, kernel: np.ndarray) -> Any:
        return layers.Dense(kernel.shape[3], name=self.keras_name)

    def write(self, output: Shape, *inputs: Shape) -> LiteWrite:
        options = schema.FullyConnectedOptionsT(keepNumDims=len(output) > 2)
        return LiteWrite(self.LITE[0], options, version=5 if options.keepNumDims else 1)

    @classmethod
    def read(cls, operator: LiteRead) -> Sequence[Node]:
        (name,), (output,), source = operator.outputs, operator.output_shapes, operator.input_shapes[0]
        wanted = (*output[:-1], operator.input_shapes[1][-1])
        if source == wanted:
            return [cls(name, operator.inputs[:1])]
        flat = Reshape.between(f"{name}/flat", operator.inputs[0], source, wanted)
        return [flat, cls(name, (flat.name,))]

    def to_lite(self, kernel: np.ndarray) -> np.ndarray:
        return kernel[0, 0].T

    def from_lite(self, stored: np.ndarray) -> np.ndarray:
        return stored.T[None, None]


class Conv(Layer, frozen=True):
    stride: Positive = 1
    padding: Padding = "same"
    dilation: Positive = 1
    groups: Positive = 1

    LITE = ("CONV_2D",)

    def group_count(self, channels: int) -> int:
        return self.groups

    def _reach(self, kernel: Shape) -> list[int]:
        return [(side - 1) * self.dilation + 1 for side in kernel[:2]]

    def _grid(self, x: Shape, kernel: Shape) -> list[int]:
        sides = zip(x[1:3], self._reach(kernel), strict=True)
        return [positions(side, reach, self.stride, self.padding) for side, reach in sides]

    def shape(self, *inputs: Shape) -> Shape:
        width = super().shape(*inputs)[-1]
        return (inputs[0][0], *self._grid(*inputs[:2]), width)

    def forward(self, tf: Any, *inputs: Any) -> Any:
        x, kernel, bias = inputs
        settings = {"strides": self.stride, "padding": self.padding.upper(), "dilations": self.dilation}
        if self.groups == 1:
            return tf.nn.bias_add(tf.nn.convolution(x, kernel, **settings), bias)
        # On a CPU, TensorFlow's own grouped convolution has no gradient.
        parts = zip(tf.split(x, self.groups, -1), tf.split(kernel, self.groups, -1), strict=True)
        return tf.nn.bias_add(tf.concat([tf.nn.convolution(*part, **settings) for part in parts], -1), bias)

    def patches(self, x: np.ndarray, kernel: Shape, positions: np.ndarray) -> np.ndarray:
        index = np.unravel_index(positions, (len(x), *self._grid(x.shape, kernel)))
        sides = zip(x.shape[1:3], self._reach(kernel), strict=True)
        zeros = [margins(side, reach, self.stride, self.padding) for side, reach in sides]
        picture, row, column = (part[:, None, None] for part in index)
        rows = row * self.stride - zeros[0][0] + self.dilation * np.arange(kernel[0])[:, None]
        columns = column * self.stride - zeros[1][0] + self.dilation * np.arange(kernel[1])
        return _taps(x, picture, rows, columns)

    def _unbuilt(self, layers: Any, channels: int, kernel: np.ndarray) -> Any:
        settings = {"dilation_rate": self.dilation, "groups": self.groups, "name": self.keras_name}
        return layers.Conv2D(kernel.shape[3], kernel.shape[:2], self.stride, self.padding, **settings)

    def _options(self) -> dict[str, int]:
        spacing = dict.fromkeys(("dilationWFactor", "dilationHFactor"), self.dilation)
        return spacing | {"padding": padding_code(self.padding), "strideW": self.stride, "strideH": self.stride}

    def write(self, output: Shape, *inputs: Shape) -> LiteWrite:
        return LiteWrite(self.LITE[0], schema.Conv2DOptionsT(**self._options()), version=6 if self.groups > 1 else 1)

    @classmethod
    def read(cls, operator: LiteRead) -> Sequence[Node]:
        options = operator.options
        stride, dilation = options.strideW, options.dilationWFactor
        even = (options.strideH, options.dilationHFactor) == (stride, dilation)
        operator.require(even and min(stride, dilation) == 1, "with uneven strides, or with both stride and dilation")
        groups = operator.input_shapes[0][-1] // operator.input_shapes[1][-1] if cls is Conv else 1
        return [cls(operator.outputs[0], operator.inputs[:1], stride, padding_of(options.padding), dilation, groups)]


def _taps(x: np.ndarray, picture: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """[n, taps, channels] at these places [n, height, width], with zeros for those outside the picture."""
    _, height, width, channels = x.shape
    inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    taps = x.reshape(-1, channels).take(((picture * height + rows) * width + columns) * inside, 0)
    taps[~inside] = 0
    return taps.reshape(len(taps), inside.shape[1] * inside.shape[2], channels)


class TransposedConv(Conv, frozen=True):
    """Each input pixel adds the kernel to its place in a picture `stride` times as large."""

    LITE = ("TRANSPOSE_CONV",)
    LITE_ORDER = (2, 1, 3)
    FUSES = False  # Older runtimes ignore its activation.

    def _grid(self, x: Shape, kernel: Shape) -> list[int]:
        spare = (max(size - self.stride, 0) * (self.padding == "valid") for size in kernel[:2])
        return [side * self.stride + more for side, more in zip(x[1:3], spare, strict=True)]

    def forward(self, tf: Any, *inputs: Any) -> Any:
        x, kernel, bias = inputs
        shape = (x.shape[0], *self._grid(x.shape, kernel.shape), kernel.shape[3])
        turned = tf.transpose(kernel, (0, 1, 3, 2))
        return tf.nn.bias_add(tf.nn.conv2d_transpose(x, turned, shape, self.stride, self.padding.upper()), bias)

    def patches(self, x: np.ndarray, kernel: Shape, positions: np.ndarray) -> np.ndarray:
        grid = self._grid(x.shape, kernel)
        picture, *index = np.unravel_index(positions, (len(x), *grid))
        sources = []
        for place, side, size in zip(index, grid, kernel[:2], strict=True):
            spread = place[:, None] + margins(side, size, self.stride, self.padding)[0] - np.arange(size)
            sources.append(np.where(spread % self.stride, -1, spread // self.stride))
        return _taps(x, picture[:, None, None], sources[0][:, :, None], sources[1][:, None])

    def _unbuilt(self, layers: Any, channels: int, kernel: np.ndarray) -> Any:
        size = kernel.shape[:2]
        return layers.Conv2DTranspose(kernel.shape[3], size, self.stride, self.padding, name=self.keras_name)

    def in_keras(self, layers: Any, *inputs: Any) -> Any:
        x, kernel, bias = inputs
        return super().in_keras(layers, x, kernel.swapaxes(2, 3).reshape(kernel.shape), bias)

    def write(self, output: Shape, *inputs: Shape) -> LiteWrite:
        options = schema.TransposeConvOptionsT(padding_code(self.padding), self.stride, self.stride)
        return LiteWrite(self.LITE[0], options, (output,), 3)

    @classmethod
    def read(cls, operator: LiteRead) -> Sequence[Node]:
        options = operator.options
        operator.require(options.strideH == options.strideW, "with uneven strides")
        return [cls(operator.outputs[0], operator.inputs[:1], options.strideW, padding_of(options.padding))]


class Depthwise(Conv, frozen=True):
    """A group for each input channel."""

    LITE = ("DEPTHWISE_CONV_2D",)
    MULTIPLY_COST = 6
    STORAGE = 2
    LITE_CHANNEL_AXIS = 3

    def group_count(self, channels: int) -> int:
        return channels

    def channels(self, ties: Ties, width: int, *inputs: np.ndarray) -> np.ndarray:
        return inputs[0] if width == len(inputs[0]) else Node.channels(self, ties, width, *inputs)

    def forward(self, tf: Any, *inputs: Any) -> Any:
        x, kernel, bias = inputs
        kernel = tf.reshape(kernel, (*kernel.shape[:2], x.shape[-1], -1))
        strides, dilations = (1, self.stride, self.stride, 1), (self.dilation,) * 2
        return tf.nn.bias_add(tf.nn.depthwise_conv2d(x, kernel, strides, self.padding.upper(), None, dilations), bias)

    def _unbuilt(self, layers: Any, channels: int, kernel: np.ndarray) -> Any:
        settings = {"dilation_rate": self.dilation, "name": self.keras_name}
        multiplier = kernel.shape[3] // channels
        return layers.DepthwiseConv2D(kernel.shape[:2], self.stride, self.padding, multiplier, **settings)

    def write(self, output: Shape, *inputs: Shape) -> LiteWrite:
        options = schema.DepthwiseConv2DOptionsT(depthMultiplier=output[-1] // inputs[0][-1], **self._options())
        return LiteWrite(self.LITE[0], options, version=2 if self.dilation > 1 else 1)

    def to_lite(self, kernel: np.ndarray) -> np.ndarray:
        return kernel.transpose(2, 0, 1, 3)

    def from_lite(self, stored: np.ndarray) -> np.ndarray:
        return stored.transpose(1, 2, 0, 3)


def as_read(values: np.ndarray, kernel: np.ndarray) -> np.ndarray:
    """From one for each input channel to [in, out], for a kernel of any number of groups."""
    by_group = values.reshape(-1, kernel.shape[2]).T
    return by_group.repeat(kernel.shape[3] // by_group.shape[1], 1)
