"""Operators that only move values. An axis of -1 is the channels."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import Any

import msgspec
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from compress.graph.node import LiteRead, LiteWrite, Node, Shape, Ties
from compress.graph.operators.window import Positive


class Layout(Node, frozen=True):
    PASSES_GAIN = True
    KEEPS_RANGE = True
    COST = 0


def _with_side(shape: Shape, axis: int, side: int) -> Shape:
    sides = list(shape)
    sides[axis] = side
    return tuple(sides)


class Concat(Layout, frozen=True):
    axis: int = -1

    LITE = ("CONCATENATION", "PACK")

    def shape(self, *inputs: Shape) -> Shape:
        if len({_with_side(shape, self.axis, 0) for shape in inputs}) != 1:
            raise ValueError(f"{self.name} joins tensors of different shapes")
        return _with_side(inputs[0], self.axis, sum(shape[self.axis] for shape in inputs))

    def forward(self, tf: Any, *inputs: Any) -> Any:
        return tf.concat(inputs, self.axis)

    def in_keras(self, layers: Any, *inputs: Any) -> Any:
        return layers.Concatenate(self.axis)(list(inputs))

    def write(self, output: Shape, *inputs: Shape) -> LiteWrite:
        return LiteWrite(self.LITE[0], schema.ConcatenationOptionsT(axis=self.axis % len(output)))

    @classmethod
    def read(cls, operator: LiteRead) -> Sequence[Node]:
        (name,), (output,), axis = operator.outputs, operator.output_shapes, operator.options.axis
        operator.require(all(constant is None for constant in operator.constants), "of a constant")
        if operator.code != "PACK":
            return [cls(name, operator.inputs, operator.axis(axis))]
        operator.require(0 < axis % len(output) < len(output) - 1, "along the batch or the channels")
        parts = {
            source: Reshape.between(f"{name}/part{i}", source, operator.input_shapes[i], _with_side(output, axis, 1))
            for i, source in enumerate(operator.inputs)
        }
        return [*parts.values(), cls(name, tuple(parts[source].name for source in operator.inputs), axis % len(output))]

    def channels(self, ties: Ties, width: int, *inputs: np.ndarray) -> np.ndarray:
        return np.concatenate(inputs) if self.axis == -1 else reduce(ties.tie, inputs)


class Slice(Layout, frozen=True):
    """Along one axis. A split is a slice for each part."""

    start: int
    stop: int
    axis: int = -1
    step: Positive = 1

    LITE = ("STRIDED_SLICE", "SLICE", "SPLIT", "SPLIT_V")

    @property
    def _range(self) -> slice:
        return slice(self.start, self.stop, self.step)

    def shape(self, *inputs: Shape) -> Shape:
        (x,) = inputs
        return _with_side(x, self.axis, len(range(x[self.axis])[self._range]))

    def forward(self, tf: Any, *inputs: Any) -> Any:
        (x,) = inputs
        return x[(*[slice(None)] * (self.axis % len(x.shape)), self._range)]

    def in_keras(self, layers: Any, *inputs: Any) -> Any:
        return self.forward(None, *inputs)

    def write(self, output: Shape, *inputs: Shape) -> LiteWrite:
        (x,) = inputs
        begin, steps = _with_side((0,) * len(x), self.axis, self.start), _with_side((1,) * len(x), self.axis, self.step)
        return LiteWrite(
            self.LITE[0], schema.StridedSliceOptionsT(), (begin, _with_side(x, self.axis, self.stop), steps)
        )

    @classmethod
    def read(cls, operator: LiteRead) -> Sequence[Node]:
        if operator.code.startswith("SPLIT"):
            return cls._split(operator)
        (name,), source, shape = operator.outputs, operator.inputs[0], operator.input_shapes[0]
        cuts = {axis: cut for axis, cut in enumerate(_cuts(operator)) if len(cut) != shape[axis]}
        nodes: list[Node] = []
        for axis, cut in (cuts or {-1: range(shape[-1])}).items():
            last = len(nodes) + 1 >= len(cuts)
            own = name if last else f"{name}/axis{axis}"
            nodes.append(cls(own, (source,), cut.start, cut.stop, operator.axis(axis), cut.step))
            source = own
        return nodes

    @classmethod
    def _split(cls, operator: LiteRead) -> Sequence[Node]:
        source, place = (1, 0) if operator.code == "SPLIT" else (0, 2)
        axis = operator.axis(int(np.ravel(operator.integers(place))[0]), source)
        ends = np.cumsum([0, *(shape[axis] for shape in operator.output_shapes)]).tolist()
        return [
            cls(name, (operator.inputs[source],), ends[i], ends[i + 1], axis) for i, name in enumerate(operator.outputs)
        ]

    def channels(self, ties: Ties, width: int, *inputs: np.ndarray) -> np.ndarray:
        if self.axis != -1:
            return inputs[0]
        return inputs[0][self._range] if self.step == 1 else super().channels(ties, width, *inputs)

    def narrowed(self, kept: np.ndarray) -> Node:
        if self.axis != -1:
            return self
        return msgspec.structs.replace(self, start=int(kept[: self.start].sum()), stop=int(kept[: self.stop].sum()))


def _cuts(operator: LiteRead) -> list[range]:
    """What a SLICE or STRIDED_SLICE takes of each axis."""
    shape, begin = operator.input_shapes[0], operator.integers(1)
    if operator.code == "SLICE":
        return [range(start, start + size) for start, size in zip(begin, operator.output_shapes[0], strict=True)]
    options, end, steps = operator.options, operator.integers(2), operator.integers(3)
    reshapes = options.ellipsisMask or options.newAxisMask or options.shrinkAxisMask or options.offset
    operator.require(not reshapes and min(steps) > 0, "that adds, drops or reverses axes")
    cuts = [range(side) for side in shape]
    for axis, step in enumerate(steps):
        start = None if options.beginMask >> axis & 1 else begin[axis]
        stop = None if options.endMask >> axis & 1 else end[axis]
        cuts[axis] = cuts[axis][start:stop:step]
    return cuts


class Reshape(Layout, frozen=True):
    sides: tuple[int, ...]  # after the batch. A last side of 0 keeps the channels as they are.

    LITE = ("RESHAPE", "SQUEEZE", "EXPAND_DIMS")

    @classmethod
    def between(cls, name: str, source: str, before: Shape, after: Shape) -> Reshape:
        return cls(name, (source,), (*after[1:-1], 0 if after[-1] == before[-1] else after[-1]))

    def _sides(self, channels: int) -> Shape:
        return (*self.sides[:-1], self.sides[-1] or channels)

    def shape(self, *inputs: Shape) -> Shape:
        (x,) = inputs
        sides = self._sides(x[-1])
        batch, left = divmod(math.prod(x), math.prod(sides))
        if left:
            raise ValueError(f"{self.name} cannot make {list(sides)} of {list(x)}")
        return (batch, *sides)

    def forward(self, tf: Any, *inputs: Any) -> Any:
        return tf.reshape(*inputs, (-1, *self._sides(inputs[0].shape[-1])))

    def in_keras(self, layers: Any, *inputs: Any) -> Any:
        return layers.Reshape(self._sides(inputs[0].shape[-1]))(*inputs)

    def write(self, output: Shape, *inputs: Shape) -> LiteWrite:
        return LiteWrite(self.LITE[0], operands=(output,))

    @classmethod
    def read(cls, operator: LiteRead) -> Sequence[Node]:
        return [cls.between(operator.outputs[0], operator.inputs[0], operator.input_shapes[0], *operator.output_shapes)]

    def channels(self, ties: Ties, width: int, *inputs: np.ndarray) -> np.ndarray:
        return super().channels(ties, width, *inputs) if self.sides[-1] else inputs[0]


class Transpose(Layout, frozen=True):
    order: tuple[Positive, ...]  # of the axes after the batch

    LITE = ("TRANSPOSE",)
    COST = 28

    def shape(self, *inputs: Shape) -> Shape:
        (x,) = inputs
        if sorted(self.order) != list(range(1, len(x))):
            raise ValueError(f"{self.name} does not order the axes of {list(x)}")
        return tuple(x[axis] for axis in (0, *self.order))

    def forward(self, tf: Any, *inputs: Any) -> Any:
        return tf.transpose(*inputs, (0, *self.order))

    def in_keras(self, layers: Any, *inputs: Any) -> Any:
        return layers.Permute(self.order)(*inputs)

    def write(self, output: Shape, *inputs: Shape) -> LiteWrite:
        return LiteWrite(self.LITE[0], operands=((0, *self.order),))

    @classmethod
    def read(cls, operator: LiteRead) -> Sequence[Node]:
        first, *order = operator.integers(1)
        operator.require(first == 0, "across the batch")
        return [cls(operator.outputs[0], operator.inputs[:1], tuple(order))]

    def channels(self, ties: Ties, width: int, *inputs: np.ndarray) -> np.ndarray:
        return inputs[0] if self.order[-1] == len(self.order) else super().channels(ties, width, *inputs)
