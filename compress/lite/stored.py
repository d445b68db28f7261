"""A .tflite file unpacked, and copying its operators into another."""

from collections.abc import Iterable
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from compress.lite.builder import DTYPES, Builder, Tensor
from compress.lite.inspection import buffer_of

_CODES = {number: name for name, number in vars(schema.BuiltinOperator).items() if name.isupper()}


class Operator(NamedTuple):
    code: str  # a built-in operator's name, or a custom one's
    inputs: list[int]  # without those that are left out
    outputs: list[int]
    entry: schema.OperatorT


class Stored:
    """Its main graph. Tensors go by their numbers."""

    def __init__(self, file: bytes) -> None:
        self.file, self.model = file, schema.ModelT.InitFromPackedBuf(file)
        self.graph = self.model.subgraphs[0]
        self.inputs, self.outputs = _listed(self.graph.inputs), _listed(self.graph.outputs)
        self.operators = list(map(self._operator, self.graph.operators))

    def _operator(self, entry: schema.OperatorT) -> Operator:
        kind = self.model.operatorCodes[entry.opcodeIndex]
        code = _CODES.get(max(kind.builtinCode, kind.deprecatedBuiltinCode), "an unknown operator")
        code = kind.customCode.decode(errors="replace") if code == "CUSTOM" else code
        return Operator(code, [index for index in _listed(entry.inputs) if index >= 0], _listed(entry.outputs), entry)

    def shape(self, index: int) -> tuple[int, ...]:
        return tuple(_listed(self.graph.tensors[index].shape))

    def dtype(self, index: int) -> np.dtype:
        return DTYPES[self.graph.tensors[index].type]

    def grid(self, index: int) -> schema.QuantizationParametersT | None:
        grid = self.graph.tensors[index].quantization
        return grid if self.dtype(index).kind in "iu" and grid and _listed(grid.scale) else None

    def is_real(self, index: int) -> bool:
        """As opposed to counts, indices and truth values."""
        return self.dtype(index).kind == "f" or self.grid(index) is not None

    def range(self, index: int) -> tuple[float, float] | None:
        """What a quantized tensor can hold."""
        if not (grid := self.grid(index)):
            return None
        limits, scale, zero = np.iinfo(self.dtype(index)), float(grid.scale[0]), int(grid.zeroPoint[0])
        return (limits.min - zero) * scale, (limits.max - zero) * scale

    def constant(self, index: int) -> np.ndarray | None:
        """As it is stored."""
        data = buffer_of(self.file, self.graph.tensors[index].buffer)
        return data.view(self.dtype(index)).reshape(self.shape(index)) if data.size else None

    def real(self, index: int, values: np.ndarray) -> np.ndarray:
        """A tensor's `values` with any quantization undone."""
        if grid := self.grid(index):
            along = [-1 if axis == min(grid.quantizedDimension, values.ndim - 1) else 1 for axis in range(values.ndim)]
            zero, scale = (part.reshape(along).astype(np.float32) for part in (grid.zeroPoint, grid.scale))
            return np.asarray((values - zero) * scale, np.float32)
        return values.astype(np.float32, copy=False) if values.dtype.kind == "f" else values

    def as_stored(self, index: int, values: np.ndarray) -> np.ndarray:
        """From real numbers to a computed tensor's own type."""
        if grid := self.grid(index):
            limits = np.iinfo(self.dtype(index))
            values = np.clip(np.round(values / grid.scale[0]) + grid.zeroPoint[0], limits.min, limits.max)
        return values.astype(self.dtype(index))

    def needed_for(self, tensors: Iterable[int], given: Iterable[int] = ()) -> list[Operator]:
        """The operators that make these tensors from the `given` ones, in running order."""
        needed, given, found = set(tensors), set(given), []
        for operator in reversed(self.operators):
            if needed.intersection(operator.outputs) - given:
                needed.update(operator.inputs)
                found.append(operator)
        return found[::-1]


def _listed(vector: Any) -> list:
    return [] if vector is None else np.asarray(vector).tolist()


class Graft:
    """Copies tensors and operators of a stored file, untouched but for their numbers and their inner names."""

    def __init__(self, b: Builder, source: Stored) -> None:
        self._b, self._source, self._places = b, source, {-1: -1}

    def tensor(self, index: int, constant: np.ndarray | None = None) -> Tensor:
        """Its copy, which holds `constant` if that is given."""
        if index not in self._places:
            entry, stored = copy(self._source.graph.tensors[index]), self._source.constant(index)
            constant = stored if constant is None else constant
            entry.buffer = 0 if constant is None else self._b.buffer(constant.tobytes())
            entry.name = entry.name if index in (*self._source.inputs, *self._source.outputs) else None
            self._places[index] = len(self._b.graph.tensors)
            self._b.graph.tensors.append(entry)
        return self._b.existing(self._places[index])

    def feed(self, index: int, x: Tensor) -> None:
        """Has `x`, in the type and on the grid of a tensor, stand for it."""
        theirs = Graft(Builder(), self._source).tensor(index)
        self._places[index] = place = self._b.converted(x, theirs.dtype, theirs.grid).index
        entry, own = self._source.graph.tensors[index], self._b.graph.tensors[place]
        if index in self._source.outputs and not own.name:
            own.name, own.shapeSignature = entry.name, entry.shapeSignature

    def operator(self, operator: Operator) -> None:
        entry = copy(operator.entry)
        for index in (*operator.inputs, *operator.outputs):
            self.tensor(index)
        entry.inputs, entry.outputs = (
            [self._places[i] for i in _listed(side)] for side in (entry.inputs, entry.outputs)
        )
        entry.opcodeIndex = self._b.kind(self._source.model.operatorCodes[entry.opcodeIndex])
        entry.intermediates = None
        self._b.graph.operators.append(entry)

    def place(self, index: int) -> int:
        return self.tensor(index).index
