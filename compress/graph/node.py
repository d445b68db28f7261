"""What an operator must declare. Each kind of node is a subclass, listed in `operators.OPERATORS`."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple, Protocol

import msgspec
import numpy as np

INPUT = "input"  # the name of the normalised picture
Shape = tuple[int, ...]  # with a batch of 1 first, and channels last


class Unsupported(Exception):
    """An operator, or a setting of one, that is not in the table. The message names it."""


class Ties(Protocol):
    """Hands out a number for each new channel, and records which must be removed or scaled together."""

    def new(self, count: int) -> np.ndarray: ...
    def tie(self, first: np.ndarray, second: np.ndarray) -> np.ndarray: ...
    def freeze(self, channels: np.ndarray) -> np.ndarray: ...


class LiteWrite(NamedTuple):
    """A node as a .tflite operator."""

    code: str
    options: Any = None
    operands: tuple[Any, ...] = ()  # int32 constants that follow its inputs
    version: int = 1  # the least that has these options


class LiteRead(NamedTuple):
    """An operator of a .tflite file."""

    code: str
    options: Any
    inputs: tuple[str, ...]
    input_shapes: tuple[Shape, ...]
    constants: tuple[Any, ...]  # for each input: its values as real numbers, or None if it is computed
    outputs: tuple[str, ...]
    output_shapes: tuple[Shape, ...]

    def require(self, holds: Any, otherwise: str) -> None:
        if not holds:
            raise Unsupported(f"{self.code} {otherwise}")

    def integers(self, place: int) -> Any:
        """An input that must be constant, as nested lists."""
        self.require(self.constants[place] is not None, "with settings that are computed as it runs")
        return self.constants[place].astype(int).tolist()

    def axis(self, axis: int, place: int = 0) -> int:
        """An axis of an input, with -1 for the channels."""
        rank = len(self.input_shapes[place])
        self.require(axis % rank, "across the batch")
        return -1 if axis % rank == rank - 1 else axis % rank


class Node(msgspec.Struct, frozen=True, tag_field="op", tag=str.lower, omit_defaults=True, forbid_unknown_fields=True):
    """One operation, whose one output goes by its name. The defaults suit an elementwise function that has no int8
    or scaling shortcuts, apart from `channels`, which freezes them unless a subclass knows better."""

    name: str
    inputs: tuple[str, ...]

    LITE: ClassVar[tuple[str, ...]] = ()  # the .tflite operators that it is read from, and first the one written
    LITE_ORDER: ClassVar[tuple[int, ...]] = ()  # where the file has its input and its weights, if they are not first
    PASSES_GAIN: ClassVar[bool] = False  # f(g·x) = g·f(x) for each channel, where g > 0
    KEEPS_RANGE: ClassVar[bool] = False  # in int8 its output has its inputs' scale and zero point
    FIXED_RANGE: ClassVar[tuple[float, float] | None] = None  # in int8 its output must have this one
    FLAT_BEYOND: ClassVar[tuple[float, float]] = (-np.inf, np.inf)  # inputs outside these give what the bounds do
    FUSES: ClassVar[bool] = False  # a ReLU or ReLU6 after it is written as a part of it
    COST: ClassVar[int] = 28  # of writing one value, in multiply-adds

    def shape(self, *inputs: Shape) -> Shape:
        """From those of its inputs and then its weights. A ValueError says why they do not fit."""
        return inputs[0]

    def forward(self, tf: Any, *inputs: Any) -> Any:
        """From its inputs and then its weights, for any batch. TensorFlow is passed in so that exporting needs none."""
        raise NotImplementedError

    def in_keras(self, layers: Any, *inputs: Any) -> Any:
        """The same through stock Keras `layers`."""
        raise NotImplementedError

    def write(self, output: Shape, *inputs: Shape) -> LiteWrite:
        return LiteWrite(self.LITE[0])

    def parts(self) -> Sequence[Node]:
        """The nodes that stand for it in a .tflite file."""
        return [self]

    @classmethod
    def read(cls, operator: LiteRead) -> Sequence[Node]:
        return [cls(operator.outputs[0], operator.inputs[:1])]

    def channels(self, ties: Ties, width: int, *inputs: np.ndarray) -> np.ndarray:
        """The numbers of its `width` channels, given those of its inputs."""
        for channels in inputs:
            ties.freeze(channels)
        return ties.freeze(ties.new(width))

    def passes_gain(self, *widths: int) -> bool:
        return self.PASSES_GAIN

    def narrowed(self, kept: np.ndarray) -> Node:
        """This node once its first input has only the channels marked in `kept`."""
        return self


class ChannelWise(Node, frozen=True):
    """Each output channel comes from the same input channel alone."""

    def channels(self, ties: Ties, width: int, *inputs: np.ndarray) -> np.ndarray:
        return inputs[0]
