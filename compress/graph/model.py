"""A network as plain data: what every method and stage takes and gives."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import msgspec
import numpy as np

from compress.graph.node import INPUT, Node, Shape
from compress.graph.operators.layers import Layer

if TYPE_CHECKING:
    from compress.tasks.task import Task

FLAT_PICTURE = 1e-2  # added to a picture's variance, so that a blank one can be standardised
NO_LICENCE = "Not stated"
Arrays = Mapping[str, np.ndarray]


class Normalisation(NamedTuple):
    """The graph's input is (RGB − mean) / std."""

    mean: tuple[float, ...] = (123.68, 116.779, 103.939)
    std: float | tuple[float, ...] = 64.0  # one for each channel only in another tool's model
    standardised: bool = False  # each picture is first brought to a mean of 0 and a deviation of 1


@dataclass(frozen=True, eq=False)
class Model:
    nodes: tuple[Node, ...]  # in running order
    outputs: tuple[str, ...]
    input_size: tuple[int, int]  # width, height
    task: Task  # what the outputs mean
    kernels: Arrays  # float32 [height, width, in, out], by layer
    biases: Arrays
    constants: Arrays = field(default_factory=dict)
    normalisation: Normalisation = field(default_factory=Normalisation)
    # Set by quantization. A kernel is whole multiples of its scale (one, or one for each output channel), and an int8
    # tensor has its (low, high).
    scales: Mapping[str, Sequence[float]] = field(default_factory=dict)
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    architecture: str = ""
    licence: str = NO_LICENCE
    seen: bytes = b""  # the pictures that it was trained on, as a `compress.data.seen.Seen`

    @cached_property
    def layers(self) -> list[Layer]:
        return [node for node in self.nodes if isinstance(node, Layer)]

    @cached_property
    def readers(self) -> dict[str, list[Node]]:
        """By tensor."""
        found: dict[str, list[Node]] = {name: [] for name in (INPUT, *(node.name for node in self.nodes))}
        for node in self.nodes:
            for name in node.inputs:
                found[name].append(node)
        return found

    @cached_property
    def last_layers(self) -> list[str]:
        """Those whose outputs go through no other layer."""
        feeding: set[str] = set()
        for node in reversed(self.nodes):
            feeding.update(node.inputs if isinstance(node, Layer) or node.name in feeding else ())
        return [layer.name for layer in self.layers if layer.name not in feeding]

    def group_count(self, layer: Layer) -> int:
        return layer.group_count(self.shapes[layer.inputs[0]][-1])

    def only_reader(self, name: str) -> Node | None:
        """The one node that a tensor goes to, if it goes nowhere else."""
        return self.readers[name][0] if len(self.readers[name]) == 1 and name not in self.outputs else None

    def weights_of(self, node: Node) -> tuple[np.ndarray, ...]:
        """What follows a node's inputs in its methods."""
        if isinstance(node, Layer):
            return self.kernels[node.name], self.biases[node.name]
        return (self.constants[node.name],) if node.name in self.constants else ()

    @property
    def parameters(self) -> int:
        return sum(array.size for array in (*self.kernels.values(), *self.biases.values()))

    @cached_property
    def shapes(self) -> dict[str, Shape]:
        return self.shapes_at(self.input_size)

    def shapes_at(self, size: tuple[int, int]) -> dict[str, Shape]:
        """Of every tensor, for one picture of this width and height."""
        shapes: dict[str, Shape] = {INPUT: (1, size[1], size[0], len(self.normalisation.mean))}
        for node in self.nodes:
            operands = [*(shapes[name] for name in node.inputs), *(array.shape for array in self.weights_of(node))]
            shapes[node.name] = node.shape(*operands)
        return shapes

    @cached_property
    def strides(self) -> dict[str, int]:
        """Input pixels from one row of a tensor to the next, for those that grow with the picture."""
        side = 4096
        small, large = self.shapes, self.shapes_at((self.input_size[0] + side, self.input_size[1] + side))
        return {name: side // more for name in small if (more := large[name][1] - small[name][1])}

    @property
    def stride(self) -> int:
        """The coarsest."""
        return max(self.strides.values())

    @cached_property
    def digest(self) -> str:
        """The same for the same network and weights, however they were stored."""
        about = [self.nodes, self.outputs, self.input_size, self.task, self.normalisation, self.scales, self.ranges]
        digest = hashlib.sha1(msgspec.json.encode(about, order="deterministic"))
        for node in self.nodes:
            for array in self.weights_of(node):
                digest.update(array.tobytes())
        return digest.hexdigest()

    def with_weights(self, kernels: Arrays, biases: Arrays | None = None) -> Model:
        """A float model with these layers replaced."""
        kernels, biases = {**self.kernels, **kernels}, {**self.biases, **(biases or {})}
        return replace(self, kernels=_float32(kernels), biases=_float32(biases), scales={}, ranges={})

    def in_float(self) -> Model:
        return self.with_weights({})


def _float32(arrays: Arrays) -> dict[str, np.ndarray]:
    return {name: np.asarray(array, np.float32) for name, array in arrays.items()}
