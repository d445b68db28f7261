"""Keeping the saturation of a quantized model. One that was trained with its ranges in place relies on it."""

from dataclasses import replace

import numpy as np

from compress.graph.folding import rewired
from compress.graph.forward import normalised, plain_step, run_nodes
from compress.graph.fusion import fused_activations
from compress.graph.model import Model
from compress.graph.node import INPUT, Node
from compress.graph.operators.activations import Clip
from compress.system.framework import tf

_NOTICEABLE = 0.01  # of a tensor's deviation. Less is lost in int8's own rounding.


def with_clips(model: Model, pixels: np.ndarray) -> Model:
    """With a `Clip` wherever a range of the model cuts into what it computes for `pixels` [n, height, width, 3]."""
    fused, nodes = fused_activations(model), list(model.nodes)
    ends = {fused[node.name].name if node.name in fused else node.name for node in nodes if node.FUSES}
    for name in _saturated(model, pixels, ends.intersection(model.ranges).difference(model.outputs)):
        place = next(place for place, node in enumerate(nodes) if node.name == name)
        if nodes[place].FUSES:
            clip = Clip(f"{name}/clip", (name,), *model.ranges[name])
            nodes[place + 1 :] = [clip, *(rewired(node, name, clip.name) for node in nodes[place + 1 :])]
        else:
            nodes[place] = Clip(name, nodes[place].inputs, max(model.ranges[name][0], 0.0), model.ranges[name][1])
    return replace(model.in_float(), nodes=tuple(nodes))


def _saturated(model: Model, pixels: np.ndarray, among: set[str]) -> list[str]:
    found, plain = [], plain_step(model)

    def step(node: Node, inputs: list[tf.Tensor]) -> tf.Tensor:
        x = plain(node, inputs)
        if node.name not in among:
            return x
        clipped = tf.clip_by_value(x, *model.ranges[node.name])
        if tf.reduce_mean(tf.square(x - clipped)) > _NOTICEABLE**2 * tf.math.reduce_variance(x):
            found.append(node.name)
        return clipped

    for pair in np.array_split(pixels, max(1, len(pixels) // 2)):
        run_nodes(model.nodes, {INPUT: normalised(model, pair)}, step)
    return list(dict.fromkeys(found))
