"""Operators on the rows and columns of each channel: pools, means, padding and resizing."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from compress.graph.node import ChannelWise, LiteRead, LiteWrite, Node, Shape, Ties, Unsupported
from compress.graph.operators.window import Padding, Positive, padding_code, padding_of, positions

Margin = tuple[Annotated[int, msgspec.Meta(ge=0)], Annotated[int, msgspec.Meta(ge=0)]]


class Spatial(ChannelWise, frozen=True):
    PASSES_GAIN = True
    KEEPS_RANGE = True


class MaxPool(Spatial, frozen=True):
    size: tuple[Positive, Positive]  # rows, columns
    strides: tuple[Positive, Positive]
    padding: Padding = "same"

    LITE = ("MAX_POOL_2D",)
    COST = 120

    def shape(self, *inputs: Shape) -> Shape:
        ((batch, *sides, channels),) = inputs
        grid = (positions(*each, self.padding) for each in zip(sides, self.size, self.strides, strict=True))
        return (batch, *grid, channels)

    def forward(self, tf: Any, *inputs: Any) -> Any:
        return tf.nn.max_pool2d(*inputs, self.size, self.strides, self.padding.upper())

    def in_keras(self, layers: Any, *inputs: Any) -> Any:
        return layers.MaxPooling2D(self.size, self.strides, self.padding)(*inputs)

    def write(self, output: Shape, *inputs: Shape) -> LiteWrite:
        options = schema.Pool2DOptionsT(padding_code(self.padding), *self.strides[::-1], *self.size[::-1])
        return LiteWrite(self.LITE[0], options)

    @classmethod
    def read(cls, operator: LiteRead) -> Sequence[Node]:
        options = operator.options
        size, strides = (options.filterHeight, options.filterWidth), (options.strideH, options.strideW)
        return [cls(operator.outputs[0], operator.inputs, size, strides, padding_of(options.padding))]


class AveragePool(MaxPool, frozen=True):
    LITE = ("AVERAGE_POOL_2D",)

    def forward(self, tf: Any, *inputs: Any) -> Any:
        return tf.nn.avg_pool2d(*inputs, self.size, self.strides, self.padding.upper())

    def in_keras(self, layers: Any, *inputs: Any) -> Any:
        return layers.AveragePooling2D(self.size, self.strides, self.padding)(*inputs)


class Mean(Spatial, frozen=True):
    """Of each channel, over the whole picture."""

    keep_axes: bool = True

    LITE = ("MEAN",)
    KEEPS_RANGE = False

    def shape(self, *inputs: Shape) -> Shape:
        ((batch, _, _, channels),) = inputs
        return (batch, 1, 1, channels) if self.keep_axes else (batch, channels)

    def forward(self, tf: Any, *inputs: Any) -> Any:
        return tf.reduce_mean(*inputs, (1, 2), self.keep_axes)

    def in_keras(self, layers: Any, *inputs: Any) -> Any:
        return layers.GlobalAveragePooling2D(keepdims=self.keep_axes)(*inputs)

    def write(self, output: Shape, *inputs: Shape) -> LiteWrite:
        return LiteWrite(self.LITE[0], schema.ReducerOptionsT(self.keep_axes), ([1, 2],))

    @classmethod
    def read(cls, operator: LiteRead) -> Sequence[Node]:
        axes = sorted(np.ravel(operator.integers(1)) % 4)
        operator.require(len(operator.input_shapes[0]) == 4 and axes == [1, 2], "over other axes than rows and columns")
        return [cls(operator.outputs[0], operator.inputs[:1], bool(operator.options.keepDims))]


class Pad(Spatial, frozen=True):
    """With zeros."""

    margins: tuple[Margin, Margin, Margin]  # before and after the rows, the columns and the channels

    LITE = ("PAD",)

    def shape(self, *inputs: Shape) -> Shape:
        ((batch, *sides),) = inputs
        return (batch, *(side + sum(margin) for side, margin in zip(sides, self.margins, strict=True)))

    def forward(self, tf: Any, *inputs: Any) -> Any:
        return tf.pad(*inputs, ((0, 0), *self.margins))

    def in_keras(self, layers: Any, *inputs: Any) -> Any:
        x = layers.ZeroPadding2D(self.margins[:2])(*inputs)
        if not any(self.margins[2]):
            return x
        return layers.ZeroPadding2D(((0, 0), self.margins[2]), data_format="channels_first")(x)

    def write(self, output: Shape, *inputs: Shape) -> LiteWrite:
        return LiteWrite(self.LITE[0], operands=(((0, 0), *self.margins),))

    @classmethod
    def read(cls, operator: LiteRead) -> Sequence[Node]:
        batch, *margins = map(tuple, operator.integers(1))
        operator.require(len(margins) == 3 and not any(batch), "of other than a picture's rows, columns and channels")
        return [cls(operator.outputs[0], operator.inputs[:1], (margins[0], margins[1], margins[2]))]

    def channels(self, ties: Ties, width: int, *inputs: np.ndarray) -> np.ndarray:
        before, after = (ties.freeze(ties.new(count)) for count in self.margins[2])
        return np.concatenate([before, *inputs, after])


class Resize(Spatial, frozen=True):
    factors: tuple[float, float]  # of the rows and the columns
    method: Literal["nearest", "bilinear"] = "nearest"
    align_corners: bool = False
    half_pixel: bool = False

    LITE = ("RESIZE_NEAREST_NEIGHBOR", "RESIZE_BILINEAR")

    def shape(self, *inputs: Shape) -> Shape:
        ((batch, rows, columns, channels),) = inputs
        return (batch, round(rows * self.factors[0]), round(columns * self.factors[1]), channels)

    def forward(self, tf: Any, *inputs: Any) -> Any:
        (x,) = inputs
        resize = tf.raw_ops.ResizeBilinear if self.method == "bilinear" else tf.raw_ops.ResizeNearestNeighbor
        size = self.shape(tuple(x.shape))[1:3]
        resized = resize(images=x, size=size, align_corners=self.align_corners, half_pixel_centers=self.half_pixel)
        return tf.cast(resized, x.dtype)

    def in_keras(self, layers: Any, *inputs: Any) -> Any:
        repeats = self.method == "nearest" and not any(factor % 1 for factor in self.factors)
        if self.align_corners or not (self.half_pixel or repeats):
            raise Unsupported(f"{self.name} resizes from the corners of pixels, as no Keras layer does")
        if repeats:
            return layers.UpSampling2D(tuple(map(int, self.factors)))(*inputs)
        return layers.Resizing(*self.shape(tuple(inputs[0].shape))[1:3], self.method)(*inputs)

    def write(self, output: Shape, *inputs: Shape) -> LiteWrite:
        bilinear = self.method == "bilinear"
        kind = schema.ResizeBilinearOptionsT if bilinear else schema.ResizeNearestNeighborOptionsT
        options = kind(alignCorners=self.align_corners, halfPixelCenters=self.half_pixel)
        return LiteWrite(
            self.LITE[bilinear], options, (output[1:3],), 3 if self.half_pixel or self.align_corners else 1
        )

    @classmethod
    def read(cls, operator: LiteRead) -> Sequence[Node]:
        (rows, columns), before = operator.integers(1), operator.input_shapes[0]
        options = operator.options or schema.ResizeBilinearOptionsT()
        factors = (rows / before[1], columns / before[2])
        settings = bool(options.alignCorners), bool(options.halfPixelCenters)
        if operator.code == cls.LITE[0]:
            return [cls(operator.outputs[0], operator.inputs[:1], factors, "nearest", *settings)]
        return [cls(operator.outputs[0], operator.inputs[:1], factors, "bilinear", *settings)]
