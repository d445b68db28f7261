"""Changing the scale of channels without changing what the network computes (Nagel et al. 2019).

A channel can be multiplied by a positive gain if every operator up to the next layers passes it on, as ReLU, pools and
adds do, and those layers divide by it.
"""

from collections.abc import Mapping

import numpy as np

from compress.graph.channels import FROZEN, mixes_channels, traced
from compress.graph.forward import activations
from compress.graph.fusion import fused_activations
from compress.graph.model import Model
from compress.graph.ranges import range_groups
from compress.methods.settings import DEFAULTS, MethodSettings

_IDLE = 0.25  # of its tensor's mean gain. Such channels say nothing of what is usual, and may be most of them.
Wishes = Mapping[str, np.ndarray | float]  # by tensor: one gain, or one for each channel


def feasible_gains(model: Model, wishes: Wishes) -> dict[str, np.ndarray]:
    """Every tensor's gains: the geometric mean of the wishes for channels that scale together, or 1 if frozen."""
    channels = traced(model, gains=True)
    total, count = np.zeros((2, max(int(numbers.max()) for numbers in channels.values()) + 1))
    for name, gain in wishes.items():
        np.add.at(total, channels[name], np.log(gain))
        np.add.at(count, channels[name], 1)
    gains = np.exp(total / np.maximum(count, 1)).astype(np.float32)
    gains[FROZEN] = 1
    return {name: gains[numbers] for name, numbers in channels.items()}


def rescale(model: Model, wishes: Wishes) -> Model:
    """The same function, with its tensors multiplied by their `feasible_gains`."""
    gains, kernels, biases = feasible_gains(model, wishes), {}, {}
    for layer in model.layers:
        (kernel, bias), groups = model.weights_of(layer), model.group_count(layer)
        read = gains[layer.inputs[0]].reshape(groups, -1).T.repeat(len(bias) // groups, 1)  # [in, out]
        kernels[layer.name], biases[layer.name] = kernel * (gains[layer.name] / read), bias * gains[layer.name]
    return model.with_weights(kernels, biases)


def equalised(model: Model, pixels: np.ndarray, settings: MethodSettings = DEFAULTS) -> Model:
    """The same function, with activations of about one on `pixels` [n, height, width, 3], which learning rates are
    made for. Channels far from their layer's others, as a folded batch norm leaves them, are brought nearer."""
    power = {name: np.square(x).reshape(-1, x.shape[-1]).mean(0) for name, x in activations(model, pixels).items()}
    wishes: dict[str, np.ndarray | float] = {}
    for layer in model.layers:
        size, spread = np.sqrt(power[layer.name]) + 1e-20, settings.channel_spread
        wishes[layer.name] = np.minimum(
            np.clip(size, np.median(size) / spread, np.median(size) * spread) / size, settings.most_gain
        )
    gains, wishes = feasible_gains(model, wishes), {}
    moved = {node.name for node in model.nodes if node.KEEPS_RANGE}
    for group in range_groups(model):
        made = [name for name in group if name not in moved]
        mean = np.concatenate([power[name] * gains[name] ** 2 for name in made]).mean()
        wishes |= {name: gains[name] * mean**-0.5 for name in made if mean}
    return rescale(model, wishes)


def sensitivity_gains(
    model: Model, sensitivity: Mapping[str, np.ndarray], settings: MethodSettings = DEFAULTS
) -> dict[str, np.ndarray]:
    """Gains that make all of a layer's channels equally sensitive, as far as the graph lets them.

    One scale then suits the whole kernel, and the file seldom needs one for each channel.
    """
    fused = fused_activations(model)
    layer_of = {fused[name].name if name in fused else name: name for name in sensitivity}
    wishes: dict[str, np.ndarray] = {}
    for group in range_groups(model):
        if layers := [layer_of[name] for name in group if name in layer_of]:
            typical = np.concatenate([sensitivity[name] for name in layers]).mean()
            wishes |= {name: np.sqrt(sensitivity[name] / typical) for name in layers}
    gains = feasible_gains(model, wishes)
    raised = feasible_gains(model, _outliers(model, sensitivity, gains, settings.row_spread))
    return {name: gain * raised[name] for name, gain in gains.items()}


def _outliers(
    model: Model, sensitivity: Mapping[str, np.ndarray], gains: Mapping[str, np.ndarray], spread: float
) -> dict[str, np.ndarray]:
    """By tensor, how many times too large the weights that read each channel are.

    A channel that is seldom active seems insensitive and is shrunk. The weights on it then use up a kernel's levels.
    """
    excess: dict[str, np.ndarray] = {}
    for layer in (layer for layer in model.layers if mixes_channels(model, layer)):
        source, weighed = layer.inputs[0], np.abs(model.kernels[layer.name]) * np.sqrt(sensitivity[layer.name])
        peaks = weighed.max((0, 1, 3)) / gains[source]
        if len(busy := peaks[(peaks > 0) & (gains[source] > _IDLE * gains[source].mean())]):
            excess[source] = np.maximum(peaks / (spread * np.median(busy)), excess.get(source, 1))
    return excess
