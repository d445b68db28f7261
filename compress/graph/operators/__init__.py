"""The table of operators."""

from compress.graph.operators.activations import HardSwish, LeakyRelu, Relu, Relu6, Sigmoid, Silu, Softmax
from compress.graph.operators.arithmetic import Add, Constant, Multiply, Subtract
from compress.graph.operators.layers import Conv, Dense, Depthwise, TransposedConv
from compress.graph.operators.layout import Concat, Reshape, Slice, Transpose
from compress.graph.operators.spatial import AveragePool, MaxPool, Mean, Pad, Resize

OPERATORS = (
    *(Conv, Depthwise, TransposedConv, Dense),
    *(Constant, Add, Subtract, Multiply),
    *(MaxPool, AveragePool, Mean, Pad, Resize),
    *(Concat, Slice, Reshape, Transpose),
    *(Relu, Relu6, LeakyRelu, HardSwish, Sigmoid, Silu, Softmax),
)
