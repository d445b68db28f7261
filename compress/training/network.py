"""A model with its weights as TensorFlow variables."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from compress.graph.forward import normalised, run_nodes
from compress.graph.fusion import fused_activations
from compress.graph.model import Model
from compress.graph.node import INPUT, Node
from compress.graph.operators.layers import Depthwise
from compress.system.framework import tf
from compress.training.depthwise import depthwise
from compress.training.kernels import Kernel, KernelMaker
from compress.training.standardising import Standard

BIAS_SIZE = 0.1  # of a natural change to a bias, since activations are kept near unit size


class Trained(NamedTuple):
    variable: tf.Variable
    size: float | np.ndarray  # of a natural change to it
    multiplier: float | None  # of the learning rate


class Network:
    """RGB pixels [batch, height, width, 3] of any size to the model's outputs.

    A model that has activation ranges is run with its activations rounded as in int8. Any other computes in
    `arithmetic`, while its weights and its outputs stay float32.
    """

    def __init__(
        self,
        model: Model,
        kernel: KernelMaker = Kernel,
        arithmetic: str = "float32",
        standards: Mapping[str, Standard] | None = None,
    ) -> None:
        self.start = model
        self._arithmetic = "float32" if model.ranges else arithmetic
        self.kernels = {layer.name: kernel(layer, model.kernels[layer.name]) for layer in model.layers}
        self._standards = {
            name: each for name, each in (standards or {}).items() if self.kernels[name].value.shape.rank == 4
        }
        self.biases = {
            name: tf.Variable(model.biases[name] + self._shift(name, model.kernels[name])) for name in self.kernels
        }
        unrounded = {*fused_activations(model), *model.outputs}
        rounded = (node for node in model.nodes if not (node.KEEPS_RANGE or node.name in unrounded))
        in_int8 = model.ranges and model.task.rounds_activations
        self._ranges = {node.name: node.FIXED_RANGE or model.ranges[node.name] for node in rounded if in_int8}

    @property
    def variables(self) -> list[tf.Variable]:
        return [*(variable for kernel in self.kernels.values() for variable in kernel.state), *self.biases.values()]

    def __call__(self, pixels: tf.Tensor, dropout: float = 0.0, seed: tf.Tensor = (0, 0)) -> list[tf.Tensor]:
        """`dropout` acts on what the last layers read."""
        if pixels.shape[0] == 1:  # oneDNN gives a lone picture to its reference code, which is 300 times slower.
            return [x[: x.shape[0] // 2] for x in self(tf.concat([pixels, pixels], 0), dropout, seed)]

        def step(node: Node, inputs: list[tf.Tensor]) -> tf.Tensor:
            if dropout and node.name in self.start.last_layers:
                inputs = [tf.nn.experimental.stateless_dropout(*inputs, dropout, seed)]
            operands = (*inputs, *(tf.cast(weight, self._arithmetic) for weight in self._weights(node)))
            x = depthwise(node, *operands) if isinstance(node, Depthwise) else node.forward(tf, *operands)
            return (
                tf.quantization.fake_quant_with_min_max_args(x, *self._ranges[node.name])
                if node.name in self._ranges
                else x
            )

        values = run_nodes(self.start.nodes, {INPUT: tf.cast(normalised(self.start, pixels), self._arithmetic)}, step)
        return [tf.cast(values[name], tf.float32) for name in self.start.outputs]

    def _weights(self, node: Node) -> tuple[tf.Tensor, ...]:
        if node.name not in self.kernels:
            return self.start.weights_of(node)
        kernel = self.kernels[node.name].read()
        return kernel, self.biases[node.name] - self._shift(node.name, kernel)

    def _shift(self, name: str, kernel: tf.Tensor) -> tf.Tensor | float:
        """What the means of its inputs add to a layer's outputs. Its variable includes that, whatever the kernel."""
        return tf.reduce_sum(kernel * self._standards[name].mean, (0, 1, 2)) if name in self._standards else 0.0

    def advance(self, progress: float) -> None:
        for kernel in self.kernels.values():
            kernel.advance(progress)

    def model(self) -> Model:
        """The weights as they stand."""
        kernels, biases = {}, {}
        for layer in self.start.layers:
            kernels[layer.name], biases[layer.name] = (weight.numpy() for weight in self._weights(layer))
        return replace(self.start, kernels=kernels, biases=biases)

    def trained(self, multipliers: Mapping[str, float]) -> list[Trained]:
        """The variables of every layer whose learning-rate multiplier, if it has one, is not 0."""
        found = []
        for name, kernel in self.kernels.items():
            if (multiplier := multipliers.get(name)) == 0:
                continue
            if standard := self._standards.get(name):
                found.append(Trained(kernel.value, standard.size, multiplier))
                found.append(Trained(self.biases[name], BIAS_SIZE * standard.deviation, multiplier))
            else:
                # A new head starts small so as to be quiet, which is no reason for it to learn slowly.
                free_head = name in self.start.outputs and not self.start.scales and kernel.value.shape.rank == 4
                least = float(np.prod(kernel.value.shape[:3])) ** -0.5 if free_head else 0.0
                found.append(Trained(kernel.value, max(kernel.spread, least), multiplier))
                found.append(Trained(self.biases[name], BIAS_SIZE, multiplier))
        return found
