"""What a model costs to run in int8, in units of one multiply-add, and to store. It is the same on every machine.

The costs of convolutions, pools and pixels are a least-squares fit to XNNPACK on AVX2, over SqueezeDets of random
widths. The other operators' are estimates.
"""

import math

from compress.graph.model import Model
from compress.graph.node import INPUT, Node
from compress.graph.operators.layers import Layer
from compress.graph.tied import tied_layers

LANES = 8  # Kernels work on this many channels at a time, and pad to it.
PIXEL_COST = 600  # of the input, for all that does not depend on the widths
LAYER_STORAGE = 300  # what a layer adds to the file's graph, which `storage` leaves out
BIAS_STORAGE = 6  # A bias deflates to about two bytes, and a weight to a third of one.


def channel_cost(model: Model, node: Node) -> int:
    """Of writing one of a node's channels, besides multiplying."""
    return math.prod(model.shapes[node.name][:-1]) * node.COST


def weight_cost(model: Model, layer: Layer) -> int:
    """Of one of a layer's weights."""
    return math.prod(model.shapes[layer.name][:-1]) * layer.MULTIPLY_COST


def cost(model: Model) -> int:
    total = PIXEL_COST * math.prod(model.shapes[INPUT][:-1])
    total += sum(channel_cost(model, node) * model.shapes[node.name][-1] for node in model.nodes)
    for layer in model.layers:
        rows, columns, *channels = model.kernels[layer.name].shape
        padded = (count if count == 1 else -(-count // LANES) * LANES for count in channels)
        total += weight_cost(model, layer) * rows * columns * math.prod(padded)
    return total


def storage(model: Model) -> float:
    """About what it weighs once it is rounded and deflated, in units of one weight of a plain convolution."""
    repeated = {layer.name for layers in tied_layers(model) for layer in layers[1:]}
    kernels = sum(
        layer.STORAGE * model.kernels[layer.name].size for layer in model.layers if layer.name not in repeated
    )
    return kernels + BIAS_STORAGE * sum(map(len, model.biases.values()))
