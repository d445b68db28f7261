"""Writing a .tflite graph operator by operator.

The converter would rescale our integers and add names and tables, and takes seconds; this takes milliseconds, so a
size search can weigh real files.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

DTYPES: dict[int, np.dtype] = {
    getattr(schema.TensorType, name.upper()): np.dtype(name)
    for name in ("float32", "float16", "int32", "int64", "uint8", "int8", "int16", "bool")
}
_TYPES = {dtype: code for code, dtype in DTYPES.items()}
# The version at which each operator learnt int8. Runtimes and delegates go by it to tell what they can run.
_INT8_VERSIONS = {"CONV_2D": 3, "DEPTHWISE_CONV_2D": 3, "FULLY_CONNECTED": 4} | dict.fromkeys(
    (
        *("ADD", "SUB", "MUL", "MINIMUM", "MAXIMUM", "RELU", "RELU6", "LEAKY_RELU", "LOGISTIC", "SOFTMAX"),
        *("MAX_POOL_2D", "AVERAGE_POOL_2D", "MEAN", "PAD", "RESIZE_BILINEAR", "RESIZE_NEAREST_NEIGHBOR"),
        *("CONCATENATION", "STRIDED_SLICE", "TRANSPOSE", "GATHER", "DEQUANTIZE"),
    ),
    2,
)


@dataclass(frozen=True)
class Grid:
    """How integers stand for reals: (integer - zero) * scale, with one scale or one for each output channel."""

    scale: float | np.ndarray
    zero: int = 0
    axis: int = 0  # of the channels, where there is a scale for each

    @staticmethod
    def spanning(low: float, high: float) -> Grid:
        scale = (high - low) / 255
        return Grid(scale, round(-128 - low / scale))


@dataclass(frozen=True)
class Tensor:
    builder: Builder
    index: int
    shape: tuple[int, ...]
    dtype: np.dtype
    grid: Grid | None = None

    def __add__(self, other: Any) -> Tensor:
        return self.builder.pairwise("ADD", self, other)

    def __sub__(self, other: Any) -> Tensor:
        return self.builder.pairwise("SUB", self, other)

    def __mul__(self, other: Any) -> Tensor:
        return self.builder.pairwise("MUL", self, other)


class Builder:
    """A new model, or more operators on an existing one. It is also an `xp` for the shared box arithmetic."""

    def __init__(self, model: schema.ModelT | None = None) -> None:
        self.model = model or schema.ModelT(
            version=3,
            operatorCodes=[],
            buffers=[schema.BufferT()],
            subgraphs=[schema.SubGraphT(tensors=[], operators=[])],
        )
        self.graph = self.model.subgraphs[0]
        self._small: dict[tuple, Tensor] = {}
        self._kernels: dict[bytes, int] = {}

    def existing(self, index: int) -> Tensor:
        tensor = self.graph.tensors[index]
        shape, dtype, stored = tuple(map(int, () if tensor.shape is None else tensor.shape)), DTYPES[tensor.type], None
        if dtype.kind in "iu" and tensor.quantization and np.shape(tensor.quantization.scale) == (1,):
            stored = Grid(float(tensor.quantization.scale[0]), int(tensor.quantization.zeroPoint[0]))
        return Tensor(self, index, shape, dtype, stored)

    def tensor(self, shape: Sequence[int], dtype: Any = np.float32, grid: Grid | None = None) -> Tensor:
        entry = schema.TensorT(shape=np.array(shape, np.int32), type=_TYPES[np.dtype(dtype)])
        if grid:
            scale = np.atleast_1d(grid.scale).astype(np.float32)
            entry.quantization = schema.QuantizationParametersT(
                scale=scale, zeroPoint=np.full(len(scale), grid.zero), quantizedDimension=grid.axis
            )
        self.graph.tensors.append(entry)
        return Tensor(self, len(self.graph.tensors) - 1, tuple(shape), np.dtype(dtype), grid)

    def buffer(self, content: bytes) -> int:
        self.model.buffers.append(_AlignedBuffer(np.frombuffer(content, np.uint8)))
        return len(self.model.buffers) - 1

    def constant(self, value: Any, dtype: Any = np.float32, grid: Grid | None = None) -> Tensor:
        array = np.asarray(value, dtype)
        key = (array.tobytes(), array.shape, array.dtype) if array.size <= 4 and not grid else None
        if key in self._small:
            return self._small[key]
        tensor = self.tensor(array.shape, dtype, grid)
        self.graph.tensors[tensor.index].buffer = self.buffer(array.tobytes())
        if key:
            self._small[key] = tensor
        return tensor

    def kernel(self, levels: np.ndarray, grid: Grid) -> Tensor:
        """In int8. Equal ones share a buffer, but for empty ones, which stand in for any when a graph is weighed."""
        tensor, content = self.tensor(levels.shape, np.int8, grid), levels.astype(np.int8).tobytes()
        if content not in self._kernels or not levels.any():
            self._kernels[content] = self.buffer(content)
        self.graph.tensors[tensor.index].buffer = self._kernels[content]
        return tensor

    def op(
        self, name: str, inputs: Sequence[Tensor], *outputs: Tensor, options: Any = None, version: int = 1
    ) -> Tensor:
        """Adds a built-in operator, and gives back its first output."""
        version = max(version, _INT8_VERSIONS.get(name, 1) if inputs[0].dtype == np.int8 else 1)
        kind = self.kind(schema.OperatorCodeT(builtinCode=getattr(schema.BuiltinOperator, name), version=version))
        operator = schema.OperatorT(kind, [t.index for t in inputs], [t.index for t in outputs])
        if options is not None:
            operator.builtinOptions = options
            operator.builtinOptionsType = getattr(schema.BuiltinOptions, type(options).__name__.removesuffix("T"))
        self.graph.operators.append(operator)
        return outputs[0]

    def kind(self, wanted: schema.OperatorCodeT) -> int:
        """Where an operator is in the file's list of those that it uses."""
        code, kinds = max(wanted.builtinCode, wanted.deprecatedBuiltinCode), self.model.operatorCodes
        for place, entry in enumerate(kinds):
            if (max(entry.builtinCode, entry.deprecatedBuiltinCode), entry.customCode) == (code, wanted.customCode):
                entry.version = max(entry.version, wanted.version)
                return place
        kinds.append(schema.OperatorCodeT(min(code, 127), wanted.customCode, wanted.version, code))
        return len(kinds) - 1

    def pairwise(self, name: str, a: Tensor, b: Any) -> Tensor:
        b = b if isinstance(b, Tensor) else self.constant(b, a.dtype)
        return self.op(name, [a, b], self.tensor(np.broadcast_shapes(a.shape, b.shape), a.dtype))

    def minimum(self, a: Tensor, b: Any) -> Tensor:
        return self.pairwise("MINIMUM", a, b)

    def maximum(self, a: Tensor, b: Any) -> Tensor:
        return self.pairwise("MAXIMUM", a, b)

    def product(self, a: Tensor, b: Tensor) -> Tensor:
        """Of two matrices."""
        result = self.tensor((a.shape[0], b.shape[1]))
        return self.op("BATCH_MATMUL", [a, b], result, options=schema.BatchMatMulOptionsT())

    def exp(self, x: Tensor) -> Tensor:
        return self.op("EXP", [x], self.tensor(x.shape))

    def mean(self, x: Tensor) -> Tensor:
        """Of a whole picture [1, height, width, channels], an axis at a time to keep float32 sums short."""
        for axes in ([2], [1], [3]):
            result = self.tensor([1 if axis in axes else n for axis, n in enumerate(x.shape)])
            x = self.op("MEAN", [x, self.constant(axes, np.int32)], result, options=schema.ReducerOptionsT(True))
        return x

    def real(self, x: Tensor) -> Tensor:
        """As float32: dequantized if it has a grid, and otherwise cast."""
        return x if x.dtype == np.float32 else self.op("DEQUANTIZE" if x.grid else "CAST", [x], self.tensor(x.shape))

    def quantized(self, x: Tensor, grid: Grid) -> Tensor:
        """As int8 on this grid."""
        return self.converted(x, np.int8, grid)

    def converted(self, x: Tensor, dtype: Any, grid: Grid | None) -> Tensor:
        """The same values in another type, and on its grid if it has one."""
        theirs, ours = (each and (np.float32(each.scale), each.zero) for each in (grid, x.grid))
        if x.dtype == dtype and ours == theirs:
            return x
        if not grid:
            x = self.real(x)
            return x if x.dtype == dtype else self.op("CAST", [x], self.tensor(x.shape, dtype))
        return self.op("QUANTIZE", [x if x.grid else self.real(x)], self.tensor(x.shape, dtype, grid))

    def reshape(self, x: Tensor, *shape: int) -> Tensor:
        shape = np.empty(x.shape, []).reshape(shape).shape
        return self.op("RESHAPE", [x, self.constant(shape, np.int32)], self.tensor(shape, x.dtype, x.grid))

    def gather(self, x: Tensor, index: Tensor | Sequence[int] | int, axis: int = 0) -> Tensor:
        index = index if isinstance(index, Tensor) else self.constant(index, np.int32)
        result = self.tensor(x.shape[:axis] + index.shape + x.shape[axis + 1 :], x.dtype, x.grid)
        return self.op("GATHER", [x, index], result, options=schema.GatherOptionsT(axis=axis))

    def concat(self, parts: Sequence[Tensor]) -> Tensor:
        """Along the last axis."""
        first = parts[0]
        result = self.tensor((*first.shape[:-1], sum(part.shape[-1] for part in parts)), first.dtype, first.grid)
        return self.op("CONCATENATION", parts, result, options=schema.ConcatenationOptionsT(axis=len(first.shape) - 1))

    def top(self, x: Tensor, count: int) -> tuple[Tensor, Tensor]:
        """The greatest values of a vector, falling, and their indices."""
        shape = (min(count, *x.shape),)
        values, index = self.tensor(shape), self.tensor(shape, np.int32)
        self.op("TOPK_V2", [x, self.constant(shape[0], np.int32)], values, index)
        return values, index

    def finish(self, picture: Tensor, outputs: dict[str, Tensor]) -> bytes:
        """The file, with its outputs in the order given."""
        for name, tensor in {"image": picture, **outputs}.items():
            self.graph.tensors[tensor.index].name = name
        self.graph.inputs, self.graph.outputs = [picture.index], [tensor.index for tensor in outputs.values()]
        return self.packed()

    def packed(self) -> bytes:
        packer = flatbuffers.Builder(sum(len(b.data) for b in self.model.buffers if b.data is not None) + 100_000)
        packer.Finish(self.model.Pack(packer), file_identifier=b"TFL3")
        return bytes(packer.Output())


class _AlignedBuffer(schema.BufferT):
    """The schema asks for data on 16-byte boundaries, which its Python writer does not keep."""

    def Pack(self, builder: flatbuffers.Builder) -> int:
        builder.Prep(16, len(self.data))
        return super().Pack(builder)
