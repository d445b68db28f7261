"""What carried operators compute, in TensorFlow, so that gradients pass them.

Each takes TensorFlow, the operator's options, and its inputs for one picture. The result is then given the operator's
own output shape, so a twin need only get the values in order.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

_FUSED = schema.ActivationFunctionType
_LIMITS = {_FUSED.RELU: (0.0, np.inf), _FUSED.RELU6: (0.0, 6.0), _FUSED.RELU_N1_TO_1: (-1.0, 1.0)}
_TINY = 1e-12  # A root's slope at zero is infinite.
Twin = Callable[..., Any]


def with_activation(tf: Any, options: Any, x: Any) -> Any:
    code = getattr(options, "fusedActivationFunction", _FUSED.NONE)
    return tf.tanh(x) if code == _FUSED.TANH else tf.clip_by_value(x, *_LIMITS[code]) if code in _LIMITS else x


def _math(name: str) -> Twin:
    return lambda tf, _, *inputs: getattr(tf.math, name)(*inputs)


def _reduce(name: str) -> Twin:
    return lambda tf, _, x, axes: getattr(tf, f"reduce_{name}")(x, np.ravel(axes))


def _strided_slice(tf: Any, o: Any, x: Any, *bounds: np.ndarray) -> Any:
    return tf.strided_slice(x, *bounds, o.beginMask, o.endMask, o.ellipsisMask, o.newAxisMask, o.shrinkAxisMask)


def _unchanged(tf: Any, options: Any, x: Any, *_: Any) -> Any:
    return x


_ELEMENTWISE = {"ADD": "add", "SUB": "subtract", "MUL": "multiply", "DIV": "divide", "NEG": "negative"}
_SAME_NAMES = ("ABS", "COS", "EXP", "LOG", "MAXIMUM", "MINIMUM", "POW", "RSQRT", "SIN", "SQUARE", "TANH")

TWINS: dict[str, Twin] = {
    **{code: _math(name) for code, name in _ELEMENTWISE.items()},
    **{code: _math(code.lower()) for code in (*_SAME_NAMES, "SQUARED_DIFFERENCE", "LOG_SOFTMAX")},
    **{code: _reduce(code.removeprefix("REDUCE_").lower()) for code in ("MEAN", "SUM", "REDUCE_MAX", "REDUCE_MIN")},
    **dict.fromkeys(("RESHAPE", "SQUEEZE", "EXPAND_DIMS"), _unchanged),
    "ADD_N": lambda tf, _, *inputs: tf.add_n(inputs),
    "BATCH_MATMUL": lambda tf, o, a, b: tf.matmul(a, b, adjoint_a=o.adjX, adjoint_b=o.adjY),
    "BATCH_TO_SPACE_ND": lambda tf, _, *inputs: tf.batch_to_space(*inputs),
    "BROADCAST_TO": lambda tf, _, *inputs: tf.broadcast_to(*inputs),
    "CONCATENATION": lambda tf, o, *inputs: tf.concat(inputs, o.axis),
    "DEPTH_TO_SPACE": lambda tf, o, x: tf.nn.depth_to_space(x, o.blockSize),
    "ELU": lambda tf, _, x: tf.nn.elu(x),
    "GATHER": lambda tf, o, x, index: tf.gather(x, index, axis=o.axis, batch_dims=o.batchDims),
    "GATHER_ND": lambda tf, _, *inputs: tf.gather_nd(*inputs),
    "GELU": lambda tf, o, x: tf.nn.gelu(x, bool(o and o.approximate)),
    "L2_NORMALIZATION": lambda tf, _, x: tf.math.l2_normalize(x, -1),
    "LOCAL_RESPONSE_NORMALIZATION": lambda tf, o, x: tf.nn.lrn(x, o.radius, o.bias, o.alpha, o.beta),
    "LOGISTIC": _math("sigmoid"),
    "MIRROR_PAD": lambda tf, o, x, margins: tf.pad(x, margins, ("REFLECT", "SYMMETRIC")[o.mode]),
    "PACK": lambda tf, o, *inputs: tf.stack(inputs, o.axis),
    "PAD": lambda tf, _, *inputs: tf.pad(*inputs),
    "PADV2": lambda tf, _, x, margins, value: tf.pad(x, margins, constant_values=tf.reshape(value, ())),
    "PRELU": lambda tf, _, x, slope: tf.nn.relu(x) - slope * tf.nn.relu(-x),
    "RELU": lambda tf, _, x: tf.nn.relu(x),
    "RELU_0_TO_1": lambda tf, _, x: tf.clip_by_value(x, 0.0, 1.0),
    "RELU_N1_TO_1": lambda tf, _, x: tf.clip_by_value(x, -1.0, 1.0),
    "REVERSE_V2": lambda tf, _, *inputs: tf.reverse(*inputs),
    "SLICE": lambda tf, _, *inputs: tf.slice(*inputs),
    "SOFTMAX": lambda tf, o, x: tf.nn.softmax(x * o.beta),
    "SPACE_TO_BATCH_ND": lambda tf, _, *inputs: tf.space_to_batch_nd(*inputs),
    "SPACE_TO_DEPTH": lambda tf, o, x: tf.nn.space_to_depth(x, o.blockSize),
    "SPLIT": lambda tf, o, axis, x: tf.split(x, o.numSplits, axis.item()),
    "SPLIT_V": lambda tf, _, x, sizes, axis: tf.split(x, sizes, axis.item()),
    "SQRT": lambda tf, _, x: tf.sqrt(x + _TINY),
    "STRIDED_SLICE": _strided_slice,
    "TILE": lambda tf, _, *inputs: tf.tile(*inputs),
    "TRANSPOSE": lambda tf, _, *inputs: tf.transpose(*inputs),
    "UNPACK": lambda tf, o, x: tf.unstack(x, axis=o.axis),
}
