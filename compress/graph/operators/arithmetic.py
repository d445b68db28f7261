"""Constants, and sums and products of two tensors, broadcast."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from compress.graph.node import LiteRead, LiteWrite, Node, Shape, Ties


class Constant(Node, frozen=True):
    """Its value is in `Model.constants`, with a batch of 1."""

    COST = 0

    def forward(self, tf: Any, *inputs: Any) -> Any:
        return inputs[0]

    def in_keras(self, layers: Any, *inputs: Any) -> Any:
        return inputs[0]


class Pairwise(Node, frozen=True):
    FUSES = True
    NAME: ClassVar[str]  # of its Keras layer
    OPTIONS: ClassVar[type]

    def of(self, first: Any, second: Any) -> Any:
        raise NotImplementedError

    def shape(self, *inputs: Shape) -> Shape:
        first, second = inputs
        return np.broadcast_shapes(first, second)

    def forward(self, tf: Any, *inputs: Any) -> Any:
        return self.of(*inputs)

    def in_keras(self, layers: Any, *inputs: Any) -> Any:
        if any(isinstance(x, np.ndarray) for x in inputs):
            return self.of(*inputs)
        return getattr(layers, self.NAME)()(list(inputs))

    def write(self, output: Shape, *inputs: Shape) -> LiteWrite:
        return LiteWrite(self.LITE[0], self.OPTIONS())

    @classmethod
    def read(cls, operator: LiteRead) -> Sequence[Node]:
        (output,) = operator.output_shapes
        for shape, constant in zip(operator.input_shapes, operator.constants, strict=True):
            first = shape[0] if len(shape) == len(output) else None
            operator.require(first == output[0] if constant is None else first in (None, 1), "across the batch")
        return [cls(operator.outputs[0], operator.inputs)]

    def channels(self, ties: Ties, width: int, *inputs: np.ndarray) -> np.ndarray:
        narrow, wide = sorted(inputs, key=len)
        if len(narrow) == width:
            return ties.tie(wide, narrow)
        ties.freeze(narrow)
        return wide

    def passes_gain(self, *widths: int) -> bool:
        return self.PASSES_GAIN and widths[0] == widths[1]


class Add(Pairwise, frozen=True):
    LITE = ("ADD",)
    PASSES_GAIN = True
    NAME, OPTIONS = "Add", schema.AddOptionsT

    def of(self, first: Any, second: Any) -> Any:
        return first + second


class Subtract(Pairwise, frozen=True):
    LITE = ("SUB",)
    PASSES_GAIN = True
    NAME, OPTIONS = "Subtract", schema.SubOptionsT

    def of(self, first: Any, second: Any) -> Any:
        return first - second


class Multiply(Pairwise, frozen=True):
    LITE = ("MUL",)
    NAME, OPTIONS = "Multiply", schema.MulOptionsT

    def of(self, first: Any, second: Any) -> Any:
        return first * second
