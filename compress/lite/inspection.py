"""What is in a .tflite file, read from the file itself."""

import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from compress.errors import InputError
from compress.lite.builder import DTYPES

_OPS = schema.BuiltinOperator
_WEIGHTED = (_OPS.CONV_2D, _OPS.DEPTHWISE_CONV_2D, _OPS.FULLY_CONNECTED, _OPS.TRANSPOSE_CONV)
_MAX_BYTES = 2**31
DAMAGE = (struct.error, ValueError, IndexError, TypeError, AttributeError)  # what reading a broken flatbuffer raises


@dataclass(frozen=True)
class Layer:
    shape: tuple[int, ...]  # out, height, width, in
    bytes: int
    download_bytes: int  # of this kernel deflated alone
    weights: int
    zeros: int
    levels: int | None  # None for floats


def read_model(path: Path) -> bytes:
    try:
        if path.stat().st_size > _MAX_BYTES:
            raise InputError(f"{path}: past 2 GB, the limit of a .tflite. Is it the right file?")
        file = path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give the path of a .tflite file.") from None
    if file[4:8] != b"TFL3":
        raise InputError(f"{path}: not a .tflite file. Give a model from a run folder's models/.")
    try:
        kernels_of(file)
    except DAMAGE:
        raise InputError(f"{path}: a damaged .tflite file, perhaps cut short. Copy or export it again.") from None
    return file


def download_bytes(file: bytes) -> int:
    return len(zlib.compress(file, 9))


def operators_of(file: bytes) -> Iterator[tuple[int | str, schema.Operator]]:
    """The main graph's operators in running order, each with its built-in code or its custom name."""
    model = schema.Model.GetRootAs(file)
    graph = model.Subgraphs(0)
    for operator in map(graph.Operators, range(graph.OperatorsLength())):
        entry = model.OperatorCodes(operator.OpcodeIndex())
        code = max(entry.BuiltinCode(), entry.DeprecatedBuiltinCode())
        yield entry.CustomCode().decode() if code == _OPS.CUSTOM else code, operator


def buffer_of(file: bytes, index: int) -> np.ndarray:
    """A buffer's bytes. Some tools store the large ones after the flatbuffer."""
    buffer = schema.Model.GetRootAs(file).Buffers(index)
    return (
        buffer.DataAsNumpy() if buffer.DataLength() else np.frombuffer(file, np.uint8, buffer.Size(), buffer.Offset())
    )


def _weights(file: bytes, place: int) -> list[np.ndarray]:
    """The constant at input `place` of each operator that has weights, looking through a DEQUANTIZE."""
    model = schema.Model.GetRootAs(file)
    graph, arrays, dequantized = model.Subgraphs(0), [], dict[int, int]()
    for code, operator in operators_of(file):
        if code == _OPS.DEQUANTIZE:
            dequantized[operator.Outputs(0)] = operator.Inputs(0)
        elif code in _WEIGHTED and operator.InputsLength() > place and (index := operator.Inputs(place)) >= 0:
            tensor = graph.Tensors(dequantized.get(index, index))
            if (data := buffer_of(file, tensor.Buffer())).size:
                plain = tensor.Type() in DTYPES and not tensor.Sparsity()  # Packed and sparse kinds stay as bytes.
                arrays.append(data.view(DTYPES[tensor.Type()]).reshape(tensor.ShapeAsNumpy()) if plain else data)
    return arrays


def kernels_of(file: bytes) -> list[np.ndarray]:
    """Every kernel as stored, in running order."""
    return _weights(file, 1)


def parameters_of(file: bytes) -> int:
    return sum(array.size for place in (1, 2) for array in _weights(file, place))


def has_finite_weights(file: bytes) -> bool:
    return all(np.isfinite(array).all() for place in (1, 2) for array in _weights(file, place))


def figures_of(file: bytes) -> dict[str, float | None]:
    """The keys of a report's row that the file alone decides."""
    kernels = kernels_of(file)
    return {
        "bytes": len(file),
        "download_bytes": download_bytes(file),
        "parameters": parameters_of(file),
        "sparsity": sum(map(_zeros, kernels)) / max(1, sum(kernel.size for kernel in kernels)),
        "levels": max(filter(None, map(_levels, kernels)), default=None),
    }


def layers_of(file: bytes) -> list[Layer]:
    return [
        Layer(
            kernel.shape, kernel.nbytes, download_bytes(kernel.tobytes()), kernel.size, _zeros(kernel), _levels(kernel)
        )
        for kernel in kernels_of(file)
    ]


def _zeros(kernel: np.ndarray) -> int:
    return kernel.size - int(np.count_nonzero(kernel))


def _levels(kernel: np.ndarray) -> int | None:
    return len(np.unique(kernel)) if kernel.dtype.kind in "iu" else None
