"""Laying out an architecture node by node, before it has weights."""

import numpy as np

from compress.graph.node import INPUT, Node, Shape
from compress.graph.operators.activations import Relu
from compress.graph.operators.layers import Conv, Depthwise, Layer
from compress.graph.operators.window import Padding

Activation = type[Node] | None


class Sketch:
    """Each method adds nodes, and gives the name of the last."""

    def __init__(self, input_size: tuple[int, int] = (1024, 1024)) -> None:
        self.nodes: list[Node] = []
        self.shapes: dict[str, Shape] = {INPUT: (1, input_size[1], input_size[0], 3)}
        self.kernel_shapes: dict[str, Shape] = {}

    def width(self, name: str) -> int:
        return self.shapes[name][-1]

    def add(self, node: Node, *weights: Shape) -> str:
        self.shapes[node.name] = node.shape(*(self.shapes[name] for name in node.inputs), *weights)
        self.nodes.append(node)
        return node.name

    def layer(self, layer: Layer, size: int, width: int, activation: Activation = None) -> str:
        """A `size`×`size` layer with `width` outputs. Its activation is named after it."""
        channels = self.width(layer.inputs[0])
        kernel = self.kernel_shapes[layer.name] = (size, size, channels // layer.group_count(channels), width)
        self.add(layer, kernel, (width,))
        return self.add(activation(f"{layer.name}/activation", (layer.name,))) if activation else layer.name

    def conv(
        self,
        name: str,
        source: str,
        size: int,
        width: int,
        stride: int = 1,
        padding: Padding = "same",
        activation: Activation = Relu,
    ) -> str:
        return self.layer(Conv(name, (source,), stride, padding), size, width, activation)

    def depthwise(
        self,
        name: str,
        source: str,
        size: int,
        stride: int = 1,
        padding: Padding = "same",
        activation: Activation = Relu,
    ) -> str:
        return self.layer(Depthwise(name, (source,), stride, padding), size, self.width(source), activation)

    def random_weights(self, rng: np.random.Generator) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
        """Kernels as in He et al. (2015), and biases of zero."""
        kernels = {name: random_kernel(shape, 2**0.5, rng) for name, shape in self.kernel_shapes.items()}
        return kernels, {name: np.zeros(kernel.shape[3], np.float32) for name, kernel in kernels.items()}


def random_kernel(shape: Shape, gain: float, rng: np.random.Generator) -> np.ndarray:
    return rng.normal(0, gain / np.sqrt(np.prod(shape[:3])), shape).astype(np.float32)
