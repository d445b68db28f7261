"""Removing whole channels: those that the others can best stand in for (Hassibi and Stork 1993, by groups)."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import scipy.linalg

from compress.methods.channels import readers, reading, with_channels
from compress.methods.probe import Moments
from compress.models.detector import Detector
from compress.models.graph import INPUT, convs, producers
from compress.models.work import LANES, per_channel, work

_ROUNDS = 24  # Channels are ranked a twenty-fourth at a time, since each removal changes what the others are worth.


class Removal(NamedTuple):
    layer: str
    channels: tuple[int, ...]


Blocks = dict[str, list[tuple[float, tuple[int, ...]]]]


def removal_order(detector: Detector, blocks: Blocks, time_weight: float) -> list[Removal]:
    """The `ranked_blocks`, by least loss for what they save. Any prefix is a slimmed model.

    A saving is the share of the weights plus `time_weight` times the share of the time.
    """
    queues = {name: list(queue) for name, queue in blocks.items()}
    shapes, sources_of, layers = detector.shapes(), producers(detector.graph), convs(detector.graph)
    width = {name: shape[2] for name, shape in shapes.items()} | {INPUT: LANES}
    per_work = time_weight / work(detector)
    price = {  # of one input and output pair
        name: np.prod(kernel.shape[:2]) * (1 / detector.parameters + per_work * np.prod(shapes[name][:2]))
        for name, kernel in detector.kernels.items()
    }
    writing = {
        name: per_work
        * sum(per_channel(node, shapes[node.name]) for node in detector.graph if name in sources_of[node.name])
        for name in queues
    }
    inputs = {layer.name: sources_of[layer.source] for layer in layers}
    read_by = {name: [other for other in inputs if name in inputs[other]] for name in queues}

    def loss_per_saving(name: str) -> float:
        saving = price[name] * sum(width[n] for n in inputs[name]) + sum(price[n] * width[n] for n in read_by[name])
        return queues[name][0][0] / ((saving + writing[name]) * len(queues[name][0][1]))

    order = []
    while left := [name for name in queues if queues[name]]:
        name = min(left, key=loss_per_saving)
        order.append(Removal(name, queues[name].pop(0)[1]))
        width[name] -= len(order[-1].channels)
    return order


def ranked_blocks(detector: Detector, moments: Mapping[str, Moments]) -> Blocks:
    """For each layer, its blocks of channels in the order to remove them, with their losses. The last one stays."""
    queues = {}
    for sources, layers in readers(detector.graph).items():
        if INPUT not in sources:
            ranked, losses = _ranked([(detector.kernels[name], moments[name]) for name in layers])
            start = 0
            for name in sources:
                width = len(detector.biases[name])
                own = (ranked >= start) & (ranked < start + width)
                cuts = [
                    width - left
                    for left in (*range((width - 1) // LANES * LANES, 0, -LANES), LANES // 2)
                    if left < width
                ]
                blocks = zip(np.split(losses[own], cuts), np.split(ranked[own] - start, cuts), strict=True)
                queues[name] = [(float(loss.sum()), tuple(block.tolist())) for loss, block in blocks][:-1]
                start += width
    return queues


def _ranked(layers: Sequence[tuple[np.ndarray, Moments]]) -> tuple[np.ndarray, np.ndarray]:
    """The channels that these kernels all read, in the order to remove them, and the loss that each removal adds."""
    count = layers[0][0].shape[2]
    weights, inverses = [], []
    for kernel, moments in layers:
        spread = np.sqrt(moments.covariance.diagonal())[:, None]  # In these units float32 is precise enough.
        weights.append(kernel.reshape(len(spread), -1) * spread * np.sqrt(moments.sensitivity, dtype=np.float32))
        inverses.append(scipy.linalg.inv(moments.covariance / spread / spread.T, assume_a="pos"))
    left, ranked, losses = np.arange(count), [], []
    while len(left):
        loss = np.zeros(len(left))
        for weight, inverse in zip(weights, inverses, strict=True):
            rows = np.arange(len(weight)).reshape(-1, len(left)).T  # [channels, taps]
            own = inverse[rows[:, :, None], rows[:, None]]
            loss += (weight[rows] * np.linalg.solve(own, weight[rows])).sum((1, 2))
        out = np.argsort(loss)[: max(1, count // _ROUNDS)]
        ranked.append(left[out])
        losses.append(loss[out])
        leaving = np.isin(np.arange(len(left)), out)
        for i, (weight, inverse) in enumerate(zip(weights, inverses, strict=True)):
            gone = np.tile(leaving, len(weight) // len(left))
            across = inverse[gone]
            stand_in = np.linalg.solve(across[:, gone], across[:, ~gone]).T
            weights[i] = weight[~gone] - stand_in @ weight[gone]
            inverses[i] = inverse[np.ix_(~gone, ~gone)] - stand_in @ across[:, ~gone]
        left = left[~leaving]
    return np.concatenate(ranked), np.maximum.accumulate(np.concatenate(losses))


def kept_after(detector: Detector, removals: Sequence[Removal]) -> dict[str, np.ndarray]:
    """The channels that each layer has left."""
    kept = {name: np.ones(len(bias), bool) for name, bias in detector.biases.items()}
    for name, channels in removals:
        kept[name][list(channels)] = False
    return {name: np.flatnonzero(mask) for name, mask in kept.items()}


def slimmed(detector: Detector, moments: Mapping[str, Moments], kept: Mapping[str, np.ndarray]) -> Detector:
    """With only the `kept` channels, and each reader refitted by least squares to do without the others."""
    kernels, biases = {}, {}
    for name, channels in reading(detector, kept).items():
        kernel, (mean, covariance) = detector.kernels[name], (moments[name].mean, moments[name].covariance)
        stays = np.tile(np.isin(np.arange(kernel.shape[2]), channels), kernel.shape[0] * kernel.shape[1])
        if not stays.all():
            weight = kernel.reshape(len(stays), -1).copy()
            pull = covariance[np.ix_(stays, ~stays)] @ weight[~stays]
            change = scipy.linalg.cho_solve(scipy.linalg.cho_factor(covariance[np.ix_(stays, stays)]), pull)
            biases[name] = detector.biases[name] + mean[~stays] @ weight[~stays] - mean[stays] @ change
            weight[stays] += change
            kernels[name] = weight.reshape(kernel.shape)
    return with_channels(detector.with_weights(kernels, biases), kept)
