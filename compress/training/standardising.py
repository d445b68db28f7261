"""What batch norm does for training, without its cost in every step: layers learn as if the channels that they read had
a mean of 0 and a deviation of 1."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np

from compress.graph.forward import activations, normalised, run_nodes
from compress.graph.model import Model
from compress.graph.node import INPUT, Node
from compress.graph.operators.layers import as_read
from compress.system.framework import tf

PICTURES = 8  # are enough for a mean and a deviation
FLOOR = 0.3  # of a tensor's typical deviation, so that a channel that is all but dead is not magnified
_QUIET = {"project": 0.3, "lateral": 0.6, "coarser": 0.6, "finer": 0.6}  # the deviations of branches that are added
_HEAD = 0.25


class Standard(NamedTuple):
    """Of one layer. Both are [in, out], as its kernel's last two axes."""

    mean: np.ndarray  # of what each weight reads
    size: np.ndarray  # of a change to the weights that changes each output by its own deviation
    deviation: np.ndarray  # [out]


def standards(model: Model, pixels: np.ndarray) -> dict[str, Standard]:
    """By layer, on `pixels` [n, height, width, 3]."""
    values, found = activations(model, pixels), {}
    for layer in model.layers:
        kernel = model.kernels[layer.name]
        mean, deviation = (as_read(each, kernel) for each in moments(values[layer.inputs[0]]))
        made = np.ones(kernel.shape[3], np.float32) if layer.name in model.outputs else moments(values[layer.name])[1]
        size = made / (deviation * np.sqrt(kernel[..., 0].size, dtype=np.float32))
        found[layer.name] = Standard(mean, size, made)
    return found


def initialised(model: Model, pixels: np.ndarray, layers: Collection[str]) -> Model:
    """With the random kernels of these layers scaled, one after another, so that every channel read counts the same and
    the outputs vary about their biases by about 1 (Mishkin and Matas 2016)."""
    kernels, biases = {}, {}

    def step(node: Node, inputs: list[tf.Tensor]) -> tf.Tensor:
        if node.name not in layers:
            return node.forward(tf, *inputs, *model.weights_of(node))
        kernel, bias = model.weights_of(node)
        mean, deviation = (as_read(each, kernel) for each in moments(inputs[0].numpy()))
        mean, spread = moments(node.forward(tf, *inputs, kernel / deviation, 0 * bias).numpy())
        gain = (_HEAD if node.name in model.outputs else _QUIET.get(node.name.rpartition("/")[2], 1.0)) / spread
        kernels[node.name], biases[node.name] = kernel / deviation * gain, bias - mean * gain
        return node.forward(tf, *inputs, kernels[node.name], biases[node.name])

    run_nodes(model.nodes, {INPUT: normalised(model, pixels)}, step)
    return model.with_weights(kernels, biases)


def moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each channel's mean and deviation."""
    rows = values.reshape(-1, values.shape[-1])
    variance = rows.var(0)
    typical = np.median(variance[variance > 0]) if variance.any() else 1
    return rows.mean(0), np.sqrt(variance + FLOOR**2 * typical).astype(np.float32)
