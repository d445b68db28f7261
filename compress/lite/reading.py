"""Reading a .tflite file's operators as a model: float32, float16, int8 or uint8."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from compress.graph.folding import simplified
from compress.graph.model import Model, Normalisation
from compress.graph.node import INPUT, LiteRead, Node, Unsupported
from compress.graph.operators import OPERATORS
from compress.graph.operators.activations import Relu, Relu6
from compress.graph.operators.arithmetic import Constant
from compress.graph.operators.layers import Layer
from compress.lite.builder import DTYPES
from compress.lite.inspection import buffer_of
from compress.tasks.task import Task

_CODES = {number: name for name, number in vars(schema.BuiltinOperator).items() if name.isupper()}
_KINDS = {code: kind for kind in OPERATORS for code in kind.LITE}
_FUSED = {schema.ActivationFunctionType.RELU: Relu, schema.ActivationFunctionType.RELU6: Relu6}
_SAME_VALUES = ("QUANTIZE", "DEQUANTIZE")


def read_graph(file: bytes, task: Task, normalisation: Normalisation, outputs: Sequence[int] = ()) -> Model:
    """What the file computes from its one input to these tensors, by default its outputs.

    Tensors are named by their numbers. Raises `Unsupported` for an operator on the way that is not in the table.
    """
    reader = _Reader(file)
    outputs = outputs or reader.graph.outputs.tolist()
    for operator in reader.needed_for(outputs):
        reader.add(operator)
    _, height, width, _ = reader.shape(reader.graph.inputs[0])
    names = tuple(map(reader.name, outputs))
    model = Model(tuple(reader.nodes), names, (width, height), task, reader.kernels, reader.biases, reader.constants)
    ranges = reader.ranges if reader.scales else {}
    return simplified(replace(model, normalisation=normalisation, scales=reader.scales, ranges=ranges))


class _Reader:
    def __init__(self, file: bytes) -> None:
        self._file, self._stored = file, schema.ModelT.InitFromPackedBuf(file)
        self.graph = self._stored.subgraphs[0]
        self._same: dict[int, int] = {}  # a tensor, and an earlier one that has its values in another type
        self.nodes: list[Node] = []
        self.kernels: dict[str, np.ndarray] = {}
        self.biases: dict[str, np.ndarray] = {}
        self.constants: dict[str, np.ndarray] = {}
        self.scales: dict[str, Sequence[float]] = {}
        self.ranges: dict[str, tuple[float, float]] = {}
        self._note_range(self.graph.inputs[0])

    def needed_for(self, outputs: Sequence[int]) -> list[schema.OperatorT]:
        needed, operators = set(outputs), []
        for operator in reversed(self.graph.operators):
            if needed.intersection(operator.outputs):
                needed.update(operator.inputs)
                operators.append(operator)
        return operators[::-1]

    def name(self, index: int) -> str:
        index = self._same.get(index, index)
        return INPUT if index == self.graph.inputs[0] else str(index)

    def shape(self, index: int) -> tuple[int, ...]:
        shape = self.graph.tensors[index].shape
        return () if shape is None else tuple(shape.tolist())

    def add(self, operator: schema.OperatorT) -> None:
        entry = self._stored.operatorCodes[operator.opcodeIndex]
        code = _CODES.get(max(entry.builtinCode, entry.deprecatedBuiltinCode), "an unknown operator")
        inputs, outputs = [int(index) for index in operator.inputs if index >= 0], operator.outputs.tolist()
        if code in _SAME_VALUES:
            self._same[outputs[0]] = self._same.get(inputs[0], inputs[0])
            self._note_range(outputs[0])
            return
        if code not in _KINDS:
            raise Unsupported(entry.customCode.decode(errors="replace") if code == "CUSTOM" else code)
        values = tuple(map(self._values, inputs))
        names, shapes = tuple(map(self.name, inputs)), tuple(map(self.shape, inputs))
        results, result_shapes = tuple(map(self.name, outputs)), tuple(map(self.shape, outputs))
        read = LiteRead(code, operator.builtinOptions, names, shapes, values, results, result_shapes)
        *nodes, last = _KINDS[code].read(read)
        for index, name, value in zip(inputs, names, values, strict=True):
            if value is not None and any(name in node.inputs for node in (*nodes, last)):
                self._add_constant(index, value)
        for index in outputs:
            self._note_range(index)
        activation = self._activation(read, last)
        if activation:
            last = msgspec.structs.replace(last, name=f"{last.name}/linear")
        if isinstance(last, Layer):
            weights = [value for value in values[1:] if value is not None]
            read.require(len(weights) == len(inputs) - 1, "with weights that are computed as it runs")
            self._add_weights(last, inputs[1], *weights)
        self.nodes += [*nodes, last, *([activation(results[0], (last.name,))] if activation else [])]

    def _activation(self, read: LiteRead, node: Node) -> type[Relu] | None:
        """The one that is fused into an operator. Old quantized files leave that to the range of its output."""
        if code := getattr(read.options, "fusedActivationFunction", 0):
            read.require(code in _FUSED, "with a fused activation other than ReLU or ReLU6")
            return _FUSED[code]
        low, high = self.ranges.get(node.name, (-1, 1))
        if not node.FUSES or low < 0:
            return None
        return Relu6 if abs(high - 6) < 0.01 else Relu

    def _add_constant(self, index: int, value: np.ndarray) -> None:
        if (name := self.name(index)) not in self.constants:
            self.constants[name] = value if value.ndim > 1 and len(value) == 1 else np.atleast_1d(value)[None]
            self.nodes.append(Constant(name, ()))
            self._note_range(index)

    def _add_weights(self, layer: Layer, index: int, stored: np.ndarray, bias: np.ndarray | None = None) -> None:
        kernel = self.kernels[layer.name] = np.ascontiguousarray(layer.from_lite(stored))
        self.biases[layer.name] = np.zeros(kernel.shape[3], np.float32) if bias is None else bias
        if self.graph.tensors[index].type == schema.TensorType.INT8 and self.ranges:
            self.scales[layer.name] = tuple(self.graph.tensors[index].quantization.scale.tolist())

    def _grid(self, index: int) -> schema.QuantizationParametersT | None:
        tensor = self.graph.tensors[index]
        grid = tensor.quantization
        whole = tensor.type in DTYPES and DTYPES[tensor.type].kind in "iu"
        return grid if whole and grid and grid.scale is not None and len(grid.scale) else None

    def _note_range(self, index: int) -> None:
        if grid := self._grid(index):
            limits, scale, zero = (
                np.iinfo(DTYPES[self.graph.tensors[index].type]),
                float(grid.scale[0]),
                int(grid.zeroPoint[0]),
            )
            self.ranges.setdefault(self.name(index), ((limits.min - zero) * scale, (limits.max - zero) * scale))

    def _values(self, index: int) -> np.ndarray | None:
        """A constant, with any quantization undone."""
        index = self._same.get(index, index)
        tensor = self.graph.tensors[index]
        if not (data := buffer_of(self._file, tensor.buffer)).size:
            return None
        if tensor.sparsity or tensor.type not in DTYPES:
            raise Unsupported("a sparse or packed tensor")
        values = data.view(DTYPES[tensor.type]).reshape(self.shape(index))
        if grid := self._grid(index):
            axis = min(grid.quantizedDimension, values.ndim - 1)
            along = [-1 if each == axis else 1 for each in range(values.ndim)]
            return ((values - grid.zeroPoint.reshape(along)) * grid.scale.reshape(along)).astype(np.float32)
        return values.astype(np.float32) if values.dtype.kind == "f" else values
