"""Reading a .tflite file's operators as a model: float32, float16, int8 or uint8."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from compress.graph.model import Model, Normalisation
from compress.graph.node import INPUT, LiteRead, Node, Shape, Unsupported
from compress.graph.operators import OPERATORS
from compress.graph.operators.activations import Relu, Relu6
from compress.graph.operators.arithmetic import Add, Constant
from compress.graph.operators.carried import Carried
from compress.graph.operators.layers import Layer
from compress.graph.operators.layout import Transpose
from compress.lite.builder import Builder
from compress.lite.probe import probed
from compress.lite.stored import Graft, Operator, Stored
from compress.tasks.task import Task

_KINDS = {code: kind for kind in OPERATORS for code in kind.LITE}
_FUSED = {schema.ActivationFunctionType.RELU: Relu, schema.ActivationFunctionType.RELU6: Relu6}
_OF_SHAPES = ("SHAPE", "RANK", "ZEROS_LIKE")  # They give the same for every picture.


class Reading(NamedTuple):
    model: Model  # node for operator, with nothing folded. Its input is the file's, with the channels last.
    names: dict[int, str]  # of the file's tensors that depend on the picture
    steps: list[tuple[Operator, list[Node]]]  # the operators that make those, each with its nodes


def read_graph(stored: Stored, channels_first: bool = False) -> Reading:
    """All that the file computes from its inputs, of which the first is the picture.

    An operator that is not in the table is `Carried`.
    """
    reader, steps = _Reader(stored, channels_first), []
    for operator in stored.needed_for(stored.outputs):
        if operator.code not in _OF_SHAPES and reader.names.keys() & operator.inputs:
            steps.append((operator, reader.add(operator)))
    outputs = tuple(reader.names[index] for index in stored.outputs if index in reader.names)
    _, height, width, channels = reader.shapes[INPUT]
    model = Model(
        tuple(reader.nodes), outputs, (width, height), Task(), reader.kernels, reader.biases, reader.constants
    )
    model = replace(model, normalisation=Normalisation((0.0,) * channels, 1.0))
    return Reading(replace(model, scales=reader.scales, ranges=reader.ranges), reader.names, steps)


class _Reader:
    def __init__(self, stored: Stored, channels_first: bool) -> None:
        self._stored, self._probe = stored, probed(stored.file)
        self._shapes = {each["index"]: tuple(each["shape"].tolist()) for each in self._probe.get_tensor_details()}
        self.nodes: list[Node] = []
        self.kernels: dict[str, np.ndarray] = {}
        self.biases: dict[str, np.ndarray] = {}
        self.constants: dict[str, np.ndarray] = {}
        self.scales: dict[str, Sequence[float]] = {}
        self.ranges: dict[str, tuple[float, float]] = {}
        picture, *others = stored.inputs
        self.names, shape = {picture: INPUT}, self._shape(picture)
        self.shapes: dict[str, Shape] = {INPUT: shape}
        if channels_first:
            self.names[picture] = str(picture)
            self.shapes = {INPUT: (1, *shape[2:], shape[1]), str(picture): shape}
            self.nodes.append(Transpose(str(picture), (INPUT,), (3, 1, 2)))
        self._note_range(picture, INPUT)
        self.names |= {index: str(index) for index in others}
        self.shapes |= {str(index): self._shape(index) for index in others}

    def add(self, operator: Operator) -> list[Node]:
        source, result = operator.inputs[0], operator.outputs[0]
        to_float = operator.code == "CAST" and self._stored.dtype(result).kind == "f" and not self._stored.grid(source)
        if to_float or operator.code in ("QUANTIZE", "DEQUANTIZE"):
            self.names[result], nodes = self.names[source], []
        else:
            try:
                nodes = self._from_table(operator)
            except Unsupported, ValueError:
                nodes = self._carried(operator)
            self.names |= {index: str(index) for index in operator.outputs}
        for index in operator.outputs:
            self.shapes[self.names[index]] = self._shape(index) or (1,)
            self._note_range(index, self.names[index])
        self.nodes += nodes
        return nodes

    def _shape(self, index: int) -> Shape:
        """As it runs: the file leaves out sides that are computed."""
        return self._shapes.get(index, self._stored.shape(index))

    def _fixed(self, index: int) -> np.ndarray:
        """A tensor that does not depend on the picture, in its stored type."""
        value = self._stored.constant(index)
        if value is None and 0 in self._shape(index):
            return np.zeros(self._shape(index), self._stored.dtype(index))
        return self._probe.get_tensor(index) if value is None else value

    def _from_table(self, operator: Operator) -> list[Node]:
        """Nothing is recorded unless the nodes give the very shapes that the operator does."""
        stored, (code, inputs, outputs, entry) = self._stored, operator
        computed = [index for index in (*inputs, *outputs) if index in self.names or index in outputs]
        if code not in _KINDS or not all(stored.is_real(index) and len(self._shape(index)) > 1 for index in computed):
            raise Unsupported(code)
        inputs = [inputs[place] for place in _KINDS[code].LITE_ORDER if place < len(inputs)] or inputs
        values = tuple(None if i in self.names else stored.real(i, self._fixed(i)) for i in inputs)
        names = tuple(self.names.get(index, f"{outputs[0]}/operand{i}") for i, index in enumerate(inputs))
        results, wanted = tuple(map(str, outputs)), tuple(map(self._shape, outputs))
        read = LiteRead(code, entry.builtinOptions, names, tuple(map(self._shape, inputs)), values, results, wanted)
        *nodes, last = _KINDS[code].read(read)
        if activation := self._activation(read, last, outputs[0]):
            last = msgspec.structs.replace(last, name=f"{last.name}/linear")
        nodes += [last, *([activation(results[0], (last.name,))] if activation else [])]

        constants = {
            name: value.reshape((1,) * (len(wanted[0]) - value.ndim) + value.shape)
            for name, value in zip(names, values, strict=True)
            if value is not None and any(name in node.inputs for node in nodes)
        }
        weights = _weights(last, read) if isinstance(last, Layer) else ()
        shapes = self.shapes | {name: value.shape for name, value in constants.items()}
        for node in nodes:
            operands = [*(shapes[name] for name in node.inputs), *(w.shape for w in weights if node is last)]
            shapes[node.name] = node.shape(*operands)
        read.require(tuple(shapes[name] for name in results) == wanted, "with other shapes than ours")

        self.constants |= constants
        for index, name in zip(inputs, names, strict=True):
            if name in constants:
                self._note_range(index, name)
        if weights:
            self.kernels[last.name], self.biases[last.name] = weights
            if stored.dtype(inputs[1]) == np.int8 and stored.grid(inputs[1]):
                self.scales[last.name] = tuple(stored.graph.tensors[inputs[1]].quantization.scale.tolist())
        return [*(Constant(name, ()) for name in constants), *nodes]

    def _activation(self, read: LiteRead, node: Node, output: int) -> type[Relu] | None:
        """The one that is fused into an operator. Quantized files may leave that to the range of its output."""
        code, (low, high) = getattr(read.options, "fusedActivationFunction", 0), self._stored.range(output) or (-1, 1)
        read.require(not code or code in _FUSED, "with a fused activation other than ReLU or ReLU6")
        if not code and not (isinstance(node, Layer | Add) and low >= 0):
            return None
        return Relu6 if abs(high - 6) < 0.01 else _FUSED.get(code, Relu)

    def _carried(self, operator: Operator) -> list[Node]:
        b, inputs = Builder(), list(dict.fromkeys(index for index in operator.inputs if index in self.names))
        graft = Graft(b, self._stored)
        for index in (*operator.inputs, *operator.outputs):
            fixed = None if index in (*inputs, *operator.outputs) else self._fixed(index)
            entry = b.graph.tensors[graft.tensor(index, fixed).index]
            entry.shape, entry.shapeSignature, entry.name = np.array(self._shape(index), np.int32), None, None
        graft.operator(operator)
        b.graph.inputs, b.graph.outputs = list(map(graft.place, inputs)), list(map(graft.place, operator.outputs))
        file, names = b.packed(), tuple(self.names[index] for index in inputs)
        return [Carried(str(index), names, file, place) for place, index in enumerate(operator.outputs)]

    def _note_range(self, index: int, name: str) -> None:
        if span := self._stored.range(index):
            self.ranges.setdefault(name, span)


def _weights(layer: Layer, read: LiteRead) -> tuple[np.ndarray, np.ndarray]:
    """A layer's operands are its input, its kernel and perhaps its bias."""
    source, stored, *bias = read.constants
    read.require(source is None and all(each is not None for each in (stored, *bias)), "with computed weights")
    kernel = np.ascontiguousarray(layer.from_lite(stored), np.float32)
    return kernel, bias[0].astype(np.float32).ravel() if bias else np.zeros(kernel.shape[3], np.float32)
