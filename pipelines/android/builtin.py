"""Which models the `builtin` runtime runs, so that any other is refused before it reaches a phone."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from ai_edge_litert import schema_py_generated as schema

MAX_WINDOW = 255  # of a kernel's side, and of a stride
MAX_ELEMENTS = 2**26

_TYPE = schema.TensorType
_QUANTIZED, _REAL = {_TYPE.INT8, _TYPE.UINT8}, {_TYPE.FLOAT32, _TYPE.INT32, _TYPE.BOOL}
_CONVOLUTIONS = ("CONV_2D", "DEPTHWISE_CONV_2D")
_WINDOWS = (*_CONVOLUTIONS, "MAX_POOL_2D", "AVERAGE_POOL_2D")
# As in Layers.kt, Moving.kt and Reals.kt.
_LAYERS = (*_WINDOWS, "ADD", "SUB", "LEAKY_RELU")
_MOVING = ("RESHAPE", "GATHER", "CONCATENATION", "TRANSPOSE", "PAD", "RESIZE_NEAREST_NEIGHBOR")
_REALS = (
    *("ADD", "SUB", "MUL", "DIV", "MINIMUM", "MAXIMUM", "GREATER", "LESS_EQUAL", "FLOOR_DIV", "FLOOR_MOD", "CAST"),
    *("EXP", "RSQRT", "LOGISTIC", "SELECT_V2", "MEAN", "BATCH_MATMUL", "SOFTMAX", "TOPK_V2", "NON_MAX_SUPPRESSION_V5"),
)
OPERATORS = {
    name: getattr(schema.BuiltinOperator, name) for name in (*_LAYERS, *_MOVING, *_REALS, "QUANTIZE", "DEQUANTIZE")
}
_NAMES = {code: name for name, code in vars(schema.BuiltinOperator).items() if name.isupper()}
_TYPE_NAMES = {code: name.lower() for name, code in vars(_TYPE).items() if name.isupper()}
_ACTIVATION = schema.ActivationFunctionType


def obstacle(file: bytes) -> str | None:
    """The first thing in a sound file that the runtime does not have, such as "CONV_2D in float32"."""
    return next(_obstacles(schema.ModelT.InitFromPackedBuf(file)), None)


def _obstacles(model: schema.ModelT) -> Iterator[str]:
    graph = model.subgraphs[0]
    for operator in graph.operators:
        entry = model.operatorCodes[operator.opcodeIndex]
        code = max(entry.builtinCode, entry.deprecatedBuiltinCode)
        name = entry.customCode.decode() if entry.customCode else _NAMES.get(code, f"operator {code}")
        inputs, outputs = ([graph.tensors[i] for i in some if i >= 0] for some in (operator.inputs, operator.outputs))
        if name not in OPERATORS:
            yield name
        elif odd := [t.type for t in inputs + outputs if t.type not in _QUANTIZED | _REAL]:
            yield f"{name} in {_TYPE_NAMES[odd[0]]}"
        elif not _has_types(name, inputs[0].type, outputs[0].type):
            yield f"{name} in {_TYPE_NAMES[inputs[0].type]}"
        else:
            constants = [model.buffers[tensor.buffer].data for tensor in inputs]
            variants = _variants(name, operator.builtinOptions, inputs, constants, outputs[0])
            yield from (f"{name} with {variant}" for variant, present in variants if present)
    if len(model.subgraphs) > 1:
        yield "several subgraphs"
    if [graph.tensors[i].type for i in graph.inputs] not in ([_TYPE.UINT8], [_TYPE.INT8]):
        yield "inputs other than one of 8 bits"
    if any(graph.tensors[i].type not in _REAL for i in graph.outputs):
        yield "quantized outputs"


def _has_types(name: str, source: int, result: int) -> bool:
    if name == "QUANTIZE":
        return result == _TYPE.INT8
    if name == "DEQUANTIZE":
        return source in _QUANTIZED
    return name in _MOVING or (source == _TYPE.INT8 and name in _LAYERS) or (source in _REAL and name in _REALS)


def _variants(
    name: str, options: Any, inputs: list[schema.TensorT], constants: list[np.ndarray | None], out: schema.TensorT
) -> Iterator[tuple[str, bool]]:
    """Each form of the operator that the runtime lacks, and whether this is of that form."""

    def settings(*keys: str) -> list[int]:
        return [getattr(options, key) for key in keys if hasattr(options, key)]

    x, layer = inputs[0], inputs[0].type == _TYPE.INT8 and name in _LAYERS
    fused = {_ACTIVATION.NONE, _ACTIVATION.RELU, _ACTIVATION.RELU6} if layer else {_ACTIVATION.NONE}
    yield "its fused activation", not fused.issuperset(settings("fusedActivationFunction"))
    yield "dilation", max(settings("dilationWFactor", "dilationHFactor"), default=1) > 1
    yield "batched or transposed operands", any(settings("batchDims", "adjX", "adjY"))
    yield "an empty or vast tensor", not all(0 < _size(tensor) <= MAX_ELEMENTS for tensor in (*inputs, out))
    if name in (*_WINDOWS, "RESIZE_NEAREST_NEIGHBOR"):
        sides = settings("strideW", "strideH", "filterWidth", "filterHeight")
        yield "a batch", x.shape[0] != 1
        yield f"a window or stride past {MAX_WINDOW}", max(sides, default=1) > MAX_WINDOW
    if name in _CONVOLUTIONS:
        kernel = constants[1]
        yield "a kernel that is not stored whole", kernel is None or len(kernel) != _size(inputs[1])
        yield "groups or a depth multiplier", inputs[1].shape[3] != x.shape[3]
        yield "a weight of -128", kernel is not None and bool((np.asarray(kernel) == 128).any())
    if layer and name in ("ADD", "SUB"):
        computed = [tensor for tensor, data in zip(inputs, constants, strict=True) if data is None]
        yield "a broadcast in int8", any(_size(tensor) != _size(out) for tensor in computed)
        yield "scales far apart", not 2**-10 <= max(map(_scale, inputs)) / _scale(out) < 2**8
    if name in _MOVING and x.type in _QUANTIZED:
        parts = inputs if name == "CONCATENATION" else [x]
        yield "a change of scale", any(_grid(part) != _grid(out) for part in parts)
    if name in ("PAD", "TRANSPOSE", "MEAN"):
        yield "computed settings", constants[1] is None
    if name == "MEAN":
        yield "several axes", _size(inputs[1]) > 1
    if name in ("BATCH_MATMUL", "TOPK_V2"):
        yield "a batch", len(inputs[0].shape) > 1 if name == "TOPK_V2" else len(out.shape) > 2
    if name == "DIV":
        yield "integers", x.type == _TYPE.INT32
    if name == "NON_MAX_SUPPRESSION_V5":
        yield "soft suppression", constants[5] is None or bool(np.any(constants[5]))


def _size(tensor: schema.TensorT) -> int:
    return 1 if tensor.shape is None else int(np.prod(tensor.shape))


def _scale(tensor: schema.TensorT) -> float:
    return float(tensor.quantization.scale[0])


def _grid(tensor: schema.TensorT) -> tuple[float, int] | None:
    stated = tensor.quantization and tensor.quantization.scale is not None
    return (_scale(tensor), int(tensor.quantization.zeroPoint[0])) if stated else None
