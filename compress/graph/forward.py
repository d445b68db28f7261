"""Running a model's nodes in TensorFlow."""

from collections.abc import Callable, Iterable

import numpy as np

from compress.graph.model import FLAT_PICTURE, Model
from compress.graph.node import INPUT, Node
from compress.system.framework import tf

Step = Callable[[Node, list[tf.Tensor]], tf.Tensor]  # a node's output, from its inputs


def normalised(model: Model, pixels: tf.Tensor) -> tf.Tensor:
    mean, std, standardised = model.normalisation
    x = tf.cast(pixels, tf.float32)
    if len(mean) == 1 and x.shape[-1] == 3:
        x = tf.image.rgb_to_grayscale(x)
    if standardised:
        centre, variance = tf.nn.moments(x, (1, 2, 3), keepdims=True)
        x = (x - centre) * tf.math.rsqrt(variance + FLAT_PICTURE)
    return (x - mean) * (1 / np.array(std)).astype(np.float32)


def plain_step(model: Model) -> Step:
    """In float32, with the model's own weights."""
    return lambda node, inputs: node.forward(tf, *inputs, *map(tf.convert_to_tensor, model.weights_of(node)))


def run_nodes(nodes: Iterable[Node], values: dict[str, tf.Tensor], step: Step) -> dict[str, tf.Tensor]:
    """`values` with each node's output added."""
    for node in nodes:
        values[node.name] = step(node, [values[name] for name in node.inputs])
    return values


def forward(model: Model, pixels: tf.Tensor) -> dict[str, tf.Tensor]:
    """Every tensor, for RGB `pixels` [n, height, width, 3] of any size. A lone picture is slow: see `activations`."""
    return run_nodes(model.nodes, {INPUT: normalised(model, pixels)}, plain_step(model))


def activations(model: Model, pixels: np.ndarray) -> dict[str, np.ndarray]:
    """Every tensor of the float model, as arrays."""
    if len(pixels) == 1:  # oneDNN gives a lone picture to its reference code, which is 300 times slower.
        return {name: x[: -(-len(x) // 2)] for name, x in activations(model, pixels.repeat(2, 0)).items()}
    return {name: np.asarray(x) for name, x in forward(model, pixels).items()}
