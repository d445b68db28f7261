"""Removing whole channels: those that the others can best stand in for (Hassibi and Stork 1993, by groups)."""

import math
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import scipy.linalg
from scipy.cluster.hierarchy import DisjointSet

from compress.graph import cost
from compress.graph.branches import Branch
from compress.graph.channels import (
    Group,
    branches_by_group,
    channel_groups,
    kept_channels,
    mixes_channels,
    with_channels,
)
from compress.graph.cost import LANES
from compress.graph.model import Model
from compress.graph.node import INPUT
from compress.graph.operators.layers import Layer
from compress.methods.settings import DEFAULTS, MethodSettings
from compress.methods.statistics import LayerStatistics, Moments, solve_positive

_FEWEST_ROUNDS = 8  # for any one group


class Removal(NamedTuple):
    group: str
    channels: tuple[int, ...]
    loss: float


Blocks = dict[str, list[Removal]]


def removal_order(model: Model, blocks: Blocks, time_weight: float) -> list[Removal]:
    """The `ranked_blocks`, by least loss for what they save. Any prefix is a slimmed model.

    A saving is the share of the storage plus `time_weight` times the share of the time.
    """
    groups, queues = channel_groups(model), {name: list(queue) for name, queue in blocks.items()}
    branches = branches_by_group(model)
    width = {name: shape[-1] for name, shape in model.shapes.items()} | {INPUT: LANES}
    per_storage, per_time = 1 / cost.storage(model), time_weight / cost.cost(model)
    # A channel of a tensor saves a fixed amount, and some more for each channel of the tensors that layers link it to.
    fixed = {node.name: per_time * cost.channel_cost(model, node) for node in model.nodes}
    links: dict[str, list[tuple[str, float]]] = {name: [] for name in width}
    for layer in model.layers:
        taps = math.prod(model.kernels[layer.name].shape[:2])
        pair = taps * (per_storage * layer.STORAGE + per_time * cost.weight_cost(model, layer))
        fixed[layer.name] += per_storage * cost.BIAS_STORAGE + (0 if mixes_channels(model, layer) else pair)
        if mixes_channels(model, layer):
            links[layer.name].append((layer.inputs[0], pair))
            links[layer.inputs[0]].append((layer.name, pair))

    def offers(group: str) -> Iterator[tuple[float, str, int]]:
        """The loss per saving of its next block, and of all its blocks if a branch would go with them."""
        queue, places = queues[group], groups[group].places
        saving = sum(
            len(places[name]) * (fixed[name] + sum(pair * width[other] for other, pair in links[name]))
            for name in places
        )
        if len(queue) > (group in branches):
            yield queue[0].loss / (saving * len(queue[0].channels)), group, 1
        if queue and group in branches:
            whole = _joined(queue)
            rest = sum(fixed[name] * width[name] for name in _tensors(branches[group]) if name not in places)
            rest += per_storage * cost.LAYER_STORAGE * len(model.kernels.keys() & branches[group].nodes)
            yield whole.loss / (saving * len(whole.channels) + rest), group, len(queue)

    order = []
    while offered := [offer for group in queues if queues[group] for offer in offers(group)]:
        _, group, count = min(offered, key=lambda offer: offer[0])
        order.append(removal := _joined(queues[group][:count]))
        del queues[group][:count]
        for name, places in groups[group].places.items():
            width[name] -= len(places) * len(removal.channels)
        if group in branches and not queues[group]:
            fixed |= dict.fromkeys(_tensors(branches[group]), 0.0)
    return order


def reranked(
    model: Model, statistics: LayerStatistics, order: list[Removal], time_weight: float, least: float
) -> list[Removal]:
    """`order`, ranked anew each time that it has halved the storage, down to the `least` that will be wanted.

    What a channel is worth depends on who is left to read it, so a ranking goes stale.
    """
    moments, done, size = statistics.moments(model), 0, cost.storage(model)

    def is_halved(count: int) -> bool:
        return cost.storage(with_channels(model, kept_after(model, order[:count]))) <= size

    while (size := size / 2) > least and (done := bisect_left(range(len(order)), True, done, key=is_halved)) < len(
        order
    ):
        kept = kept_after(model, order[:done])
        thin = slimmed(model, moments, kept)
        if channel_groups(thin).keys() != {name for name in kept if len(kept[name])}:
            break
        blocks = ranked_blocks(thin, statistics.follow(kept_channels(model, kept), {}).moments(thin))
        rest = removal_order(thin, blocks, time_weight)
        order = order[:done] + [each._replace(channels=tuple(kept[each.group][list(each.channels)])) for each in rest]
    return order


def _joined(removals: Sequence[Removal]) -> Removal:
    channels = tuple(channel for removal in removals for channel in removal.channels)
    return Removal(removals[0].group, channels, sum(removal.loss for removal in removals))


def _tensors(branch: Branch) -> tuple[str, ...]:
    return (*branch.nodes, branch.add)


def ranked_blocks(model: Model, moments: Mapping[str, Moments], settings: MethodSettings = DEFAULTS) -> Blocks:
    """For each group, its blocks of channels in the order to remove them.

    The last block stays, and is not listed, unless it is all that is left of a residual branch.
    """
    groups, blocks = channel_groups(model), {}
    readers = [layer for layer in model.layers if mixes_channels(model, layer)]
    rivals = DisjointSet(groups)  # Channels that one layer reads can stand in for each other, so are ranked together.
    for layer in readers:
        read = [name for name, group in groups.items() if layer.inputs[0] in group.places]
        for name in read:
            rivals.merge(read[0], name)
    for subset in rivals.subsets():
        together = {name: group for name, group in groups.items() if name in subset}
        tensors = {name for group in together.values() for name in group.places}
        own = [
            _Reader(model, layer, *block, together)
            for layer in readers
            if layer.inputs[0] in tensors
            for block in moments[layer.name].blocks()
        ]
        sizes = [group.size for group in together.values()]
        for name, ranking in zip(together, _ranked(own, sizes, settings.ranking_rounds), strict=True):
            blocks[name] = _in_blocks(name, *ranking)
    branches = branches_by_group(model)
    return {name: blocks[name] if name in branches else blocks[name][:-1] for name in groups}


def _in_blocks(group: str, ranked: np.ndarray, losses: np.ndarray) -> list[Removal]:
    """So that what is left is always a multiple of the lanes, or at last half of them."""
    lefts = (*range((len(ranked) - 1) // LANES * LANES, 0, -LANES), LANES // 2)
    cuts = [len(ranked) - left for left in lefts if left < len(ranked)]
    pairs = zip(np.split(ranked, cuts), np.split(np.maximum.accumulate(losses), cuts), strict=True)
    return [Removal(group, tuple(block.tolist()), float(loss.sum())) for block, loss in pairs]


class _Reader:
    """A layer that makes up for the loss of its input channels with those that are left."""

    def __init__(self, model: Model, layer: Layer, rows: slice, moments: Moments, groups: Mapping[str, Group]) -> None:
        (covariance,), kernel = moments.covariance, model.kernels[layer.name]
        spread = np.sqrt(covariance.diagonal())[:, None]  # In these units float32 is precise enough.
        weight = kernel.reshape(-1, kernel.shape[3])
        self._weight = weight[rows] * spread * np.sqrt(moments.sensitivity, dtype=np.float32)
        self._inverse = scipy.linalg.inv(covariance / spread / spread.T, assume_a="pos")
        self.channels, start = np.full(kernel.shape[2], -1), 0  # each one's number among those of `groups`
        for group in groups.values():
            if layer.inputs[0] in group.places:
                self.channels[group.places[layer.inputs[0]]] = start + np.arange(group.size)
            start += group.size
        self.channels = np.resize(self.channels, len(weight))[rows][: len(self.channels)]

    def losses(self) -> np.ndarray:
        """Of removing each of its `channels` alone."""
        rows = np.arange(len(self._weight)).reshape(-1, len(self.channels)).T  # [channels, taps]
        own, weight = self._inverse[rows[:, :, None], rows[:, None]], self._weight[rows]
        return (weight * np.linalg.solve(own, weight)).sum((1, 2))

    def remove(self, channels: np.ndarray) -> None:
        if (leaving := np.isin(self.channels, channels)).any():
            gone = np.tile(leaving, len(self._weight) // len(leaving))
            across = self._inverse[gone]
            stand_in = np.linalg.solve(across[:, gone], across[:, ~gone]).T
            self._weight = self._weight[~gone] - stand_in @ self._weight[gone]
            self._inverse = self._inverse[np.ix_(~gone, ~gone)] - stand_in @ across[:, ~gone]
            self.channels = self.channels[~leaving]


def _ranked(readers: Sequence[_Reader], sizes: Sequence[int], rounds: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each group of these `sizes`, its channels in the order to remove them, and the loss that each adds."""
    count, starts = sum(sizes), np.cumsum([0, *sizes])
    group, left, ranked, losses = np.repeat(np.arange(len(sizes)), sizes), np.ones(count, bool), [], np.zeros(count)
    while left.any():
        loss = np.zeros(count + 1)  # The last is for frozen channels.
        for reader in (reader for reader in readers if len(reader.channels)):
            np.add.at(loss, reader.channels, reader.losses())
        offered = []
        for number, size in enumerate(sizes):
            own = np.flatnonzero(left & (group == number))
            offered += own[np.argsort(loss[own])[: max(1, size // _FEWEST_ROUNDS)]].tolist()
        out = np.array(sorted(offered, key=loss.__getitem__)[: max(1, count // rounds)])
        ranked.append(out)
        losses[out], left[out] = loss[out], False
        for reader in readers:
            reader.remove(out)
    order = np.concatenate(ranked)
    return [(order[group[order] == i] - starts[i], losses[order[group[order] == i]]) for i in range(len(sizes))]


def kept_after(model: Model, removals: Sequence[Removal]) -> dict[str, np.ndarray]:
    """The channels that each group has left."""
    kept = {name: np.ones(group.size, bool) for name, group in channel_groups(model).items()}
    for removal in removals:
        kept[removal.group][list(removal.channels)] = False
    return {name: np.flatnonzero(mask) for name, mask in kept.items()}


def slimmed(model: Model, moments: Mapping[str, Moments], chosen: Mapping[str, np.ndarray]) -> Model:
    """With only the `chosen` channels of each group, and each reader refitted to do without the rest."""
    kernels, biases, kept = {}, {}, kept_channels(model, chosen)
    for layer in (layer for layer in model.layers if mixes_channels(model, layer)):
        (kernel, bias), own = model.weights_of(layer), moments[layer.name]
        stays = np.tile(np.isin(np.arange(kernel.shape[2]), kept[layer.inputs[0]]), kernel.shape[0] * kernel.shape[1])
        if not stays.all():
            weight = kernel.reshape(len(stays), -1).copy()
            for rows, block in own.blocks():
                (mean,), (covariance,), part, left = block.mean, block.covariance, weight[rows], stays[rows]
                pull = covariance[np.ix_(left, ~left)] @ part[~left]
                (change,) = solve_positive(covariance[np.ix_(left, left)][None], pull[None])
                bias = bias + mean[~left] @ part[~left] - mean[left] @ change
                part[left] += change
            biases[layer.name] = bias
            kernels[layer.name] = weight.reshape(kernel.shape)
    return with_channels(model.with_weights(kernels, biases), chosen)
