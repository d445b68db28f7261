"""Activation functions."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

from ai_edge_litert import schema_py_generated as schema

from compress.graph.node import ChannelWise, LiteRead, LiteWrite, Node, Shape
from compress.graph.operators.arithmetic import Multiply

_PROBABILITY = (0.0, 255 / 256)


class Relu(ChannelWise, frozen=True):
    LITE = ("RELU",)
    PASSES_GAIN = True
    COST = 0  # It is nearly always fused.
    CEILING: ClassVar[float | None] = None

    def forward(self, tf: Any, *inputs: Any) -> Any:
        return tf.nn.relu(*inputs)

    def in_keras(self, layers: Any, *inputs: Any) -> Any:
        return layers.ReLU(self.CEILING)(*inputs)


class Relu6(Relu, frozen=True):
    LITE = ("RELU6",)
    PASSES_GAIN = False
    CEILING = 6.0

    def forward(self, tf: Any, *inputs: Any) -> Any:
        return tf.nn.relu6(*inputs)


class Clip(Relu, frozen=True):
    """Where another tool's quantized model saturates. It follows a node that `FUSES`, as that one's int8 range."""

    low: float
    high: float

    LITE = ("NONE",)
    PASSES_GAIN = False

    def forward(self, tf: Any, *inputs: Any) -> Any:
        (x,) = inputs
        unit = (self.high - self.low) / 6  # The gradients of a minimum and a maximum are far slower than ReLU6's.
        return tf.nn.relu6((x - self.low) / unit) * unit + self.low if self.low else tf.nn.relu6(x / unit) * unit

    def in_keras(self, layers: Any, *inputs: Any) -> Any:
        raised = layers.ReLU(self.high - self.low)(layers.Rescaling(1.0, -self.low)(*inputs))
        return layers.Rescaling(1.0, self.low)(raised)


class LeakyRelu(ChannelWise, frozen=True):
    slope: float = 0.1

    LITE = ("LEAKY_RELU",)
    PASSES_GAIN = True

    def forward(self, tf: Any, *inputs: Any) -> Any:
        return tf.nn.leaky_relu(*inputs, self.slope)

    def in_keras(self, layers: Any, *inputs: Any) -> Any:
        return layers.LeakyReLU(self.slope)(*inputs)

    def write(self, output: Shape, *inputs: Shape) -> LiteWrite:
        return LiteWrite(self.LITE[0], schema.LeakyReluOptionsT(self.slope))

    @classmethod
    def read(cls, operator: LiteRead) -> Sequence[Node]:
        return [cls(operator.outputs[0], operator.inputs, round(operator.options.alpha, 7))]


class HardSwish(ChannelWise, frozen=True):
    LITE = ("HARD_SWISH",)
    FLAT_BEYOND = (-3.0, math.inf)

    def forward(self, tf: Any, *inputs: Any) -> Any:
        (x,) = inputs
        return x * tf.nn.relu6(x + 3) * (1 / 6)

    def in_keras(self, layers: Any, *inputs: Any) -> Any:
        (x,) = inputs
        return layers.Multiply()([x, layers.ReLU(1.0)(layers.Rescaling(1 / 6, 0.5)(x))])


class Sigmoid(ChannelWise, frozen=True):
    LITE = ("LOGISTIC",)
    FLAT_BEYOND = (-7.0, 7.0)
    FIXED_RANGE = _PROBABILITY

    def forward(self, tf: Any, *inputs: Any) -> Any:
        return tf.sigmoid(*inputs)

    def in_keras(self, layers: Any, *inputs: Any) -> Any:
        return layers.Activation("sigmoid")(*inputs)


class Silu(ChannelWise, frozen=True):
    COST = 56
    FLAT_BEYOND = (-7.0, math.inf)

    def forward(self, tf: Any, *inputs: Any) -> Any:
        (x,) = inputs
        return x * tf.sigmoid(x)

    def in_keras(self, layers: Any, *inputs: Any) -> Any:
        return layers.Activation("swish")(*inputs)

    def parts(self) -> Sequence[Node]:
        gate = Sigmoid(f"{self.name}/gate", self.inputs)
        return [gate, Multiply(self.name, (*self.inputs, gate.name))]


class Softmax(Node, frozen=True):
    """Over the channels."""

    LITE = ("SOFTMAX",)
    FIXED_RANGE = _PROBABILITY

    def forward(self, tf: Any, *inputs: Any) -> Any:
        return tf.nn.softmax(*inputs)

    def in_keras(self, layers: Any, *inputs: Any) -> Any:
        return layers.Softmax()(*inputs)

    def write(self, output: Shape, *inputs: Shape) -> LiteWrite:
        return LiteWrite(self.LITE[0], schema.SoftmaxOptionsT(beta=1.0))

    @classmethod
    def read(cls, operator: LiteRead) -> Sequence[Node]:
        operator.require(operator.options.beta == 1, "with a temperature")
        return super().read(operator)
