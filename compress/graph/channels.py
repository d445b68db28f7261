"""Which channels go together, and dropping or reordering them.

An add ties its inputs' channels, a depthwise layer hands its input's on, and a concatenation lays them side by side.
A channel that reaches an output, or an operator that mixes channels in a fixed way, is frozen.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache, reduce
from typing import NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from compress.graph.branches import Branch, residual_branches, without_branch
from compress.graph.model import Model
from compress.graph.node import INPUT, Node
from compress.graph.operators.layers import Depthwise, Layer
from compress.graph.tied import tied_layers

FROZEN = 0
_Structure = tuple[tuple[Node, ...], tuple[str, ...], tuple[int, ...]]  # nodes, outputs, and every tensor's width


class Group(NamedTuple):
    """Channels that are in the same tensors, so that any of them can take another's place."""

    size: int
    places: dict[str, np.ndarray]  # by tensor: where they are, [times that the tensor holds them, size]


class _Ties:
    def __init__(self) -> None:
        self._count, self._sets = 1, DisjointSet([FROZEN])

    def new(self, count: int) -> np.ndarray:
        self._count += count
        return np.arange(self._count - count, self._count)

    def tie(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        for pair in zip(first.tolist(), second.tolist(), strict=True):
            self._sets.add(pair[0])
            self._sets.add(pair[1])
            self._sets.merge(*pair)
        return first

    def freeze(self, channels: np.ndarray) -> np.ndarray:
        return self.tie(channels, np.full_like(channels, FROZEN))

    def lowest(self) -> np.ndarray:
        """For each channel, the lowest number among those tied to it."""
        numbers = np.arange(self._count)
        for tied in self._sets.subsets():
            numbers[list(tied)] = min(tied)
        return numbers


def traced(model: Model, gains: bool = False) -> dict[str, np.ndarray]:
    """For each tensor, a number for each channel: the same for those that are removed together, or FROZEN.

    With `gains`, it is for those that are scaled together. Any layer can take up a gain, and start a new one, but
    layers that share a kernel must all take up the same.
    """
    tied = tied_layers(model) if gains else []
    return _traced(_structure(model), gains, tuple((own[0].inputs[0], each.inputs[0]) for own in tied for each in own))


def _structure(model: Model) -> _Structure:
    return model.nodes, model.outputs, tuple(shape[-1] for shape in model.shapes.values())


@lru_cache(8)
def _traced(structure: _Structure, gains: bool, pairs: tuple[tuple[str, str], ...] = ()) -> dict[str, np.ndarray]:
    """`pairs` are tensors whose channels go together besides."""
    (nodes, outputs, widths), ties = structure, _Ties()
    found = {INPUT: ties.freeze(ties.new(widths[0]))}
    for node, width in zip(nodes, widths[1:], strict=True):
        inputs = [found[name] for name in node.inputs]
        if gains and isinstance(node, Layer):
            found[node.name] = ties.new(width)
        elif gains and not node.passes_gain(*map(len, inputs)):
            found[node.name] = Node.channels(node, ties, width, *inputs)
        else:
            found[node.name] = node.channels(ties, width, *inputs)
    for first, second in pairs:
        ties.tie(found[first], found[second])
    for name in outputs:
        ties.freeze(found[name])
    lowest = ties.lowest()
    return {name: lowest[channels] for name, channels in found.items()}


def channel_groups(model: Model) -> dict[str, Group]:
    """The channels that can be removed. A group is named after the first layer that makes it, and a second group of
    that layer gets `:2`."""
    return _groups(_structure(model))


@lru_cache(8)
def _groups(structure: _Structure) -> dict[str, Group]:
    places: dict[int, dict[str, list[int]]] = defaultdict(lambda: defaultdict(list))
    for name, channels in _traced(structure, False).items():
        for place, channel in enumerate(channels.tolist()):
            places[channel][name].append(place)
    alike = defaultdict(list)
    for channel, own in places.items():
        if channel != FROZEN:
            alike[tuple((name, len(where)) for name, where in own.items())].append(own)
    groups, made = {}, defaultdict[str, int](int)
    for members in alike.values():
        first = next(iter(members[0]))
        made[first] += 1
        where = {name: np.array([member[name] for member in members]).T for name in members[0]}
        groups[first if made[first] == 1 else f"{first}:{made[first]}"] = Group(len(members), where)
    return groups


def branches_by_group(model: Model) -> dict[str, Branch]:
    """The groups that can lose all their channels: each is all that a residual branch's last layer reads."""
    layers, found = {layer.name: layer for layer in model.layers}, {}
    for branch in residual_branches(model):
        source = layers[branch.nodes[-1]].inputs[0]
        for name, group in channel_groups(model).items():
            is_inside = source in group.places and group.places.keys() <= set(branch.nodes[:-1])
            if is_inside and group.size == model.shapes[source][-1]:
                found[name] = branch
    return found


def tied_groups(model: Model) -> set[str]:
    """Those that a shared kernel reads or makes. A change to one would give its layers kernels of their own."""
    tensors = {name for layers in tied_layers(model) for layer in layers for name in (layer.name, *layer.inputs)}
    return {name for name, group in channel_groups(model).items() if not tensors.isdisjoint(group.places)}


def selection(model: Model, chosen: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """For each tensor, which old channel is in each place, or -1, once each named group has just its `chosen` ones."""
    groups, sources = channel_groups(model), {name: np.arange(shape[-1]) for name, shape in model.shapes.items()}
    for group, channels in chosen.items():
        for name, places in groups[group].places.items():
            sources[name][places] = -1
            sources[name][places[:, : len(channels)]] = places[:, channels]
    return sources


def kept_channels(model: Model, chosen: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """For each tensor, the old channels that it has left, in their new order."""
    return {name: sources[sources >= 0] for name, sources in selection(model, chosen).items()}


def with_channels(model: Model, chosen: Mapping[str, np.ndarray]) -> Model:
    """Each named group with just these channels, in this order. One with none takes its residual branch with it."""
    if emptied := [name for name, channels in chosen.items() if not len(channels)]:
        branches = branches_by_group(model)
        narrowed = with_channels(model, {name: chosen[name] for name in chosen if name not in emptied})
        return reduce(without_branch, (branches[name] for name in emptied), narrowed)
    sources, kept = selection(model, chosen), kept_channels(model, chosen)
    kernels, biases, scales = {}, {}, dict(model.scales)
    for layer in model.layers:
        name, kernel = layer.name, model.kernels[layer.name]
        kernel = kernel.take(kept[layer.inputs[0]], 2) if mixes_channels(model, layer) else kernel
        kernels[name], biases[name] = kernel.take(kept[name], 3), model.biases[name][kept[name]]
        if len(scales.get(name, ())) > 1:
            scales[name] = tuple(np.array(scales[name])[kept[name]].tolist())
    nodes = tuple(node.narrowed(sources[node.inputs[0]] >= 0) if node.inputs else node for node in model.nodes)
    return replace(model, nodes=nodes, kernels=kernels, biases=biases, scales=scales)


def mixes_channels(model: Model, layer: Layer) -> bool:
    """Whether each of its outputs reads every input channel."""
    return not isinstance(layer, Depthwise) and model.group_count(layer) == 1


def sparsest_last(model: Model) -> Model:
    """The same function, with channels ordered so that zeros gather into runs, which deflate stores cheaply."""
    fixed = tied_groups(model)
    used = {name: np.zeros(shape[-1]) for name, shape in model.shapes.items()}
    for layer in model.layers:
        if mixes_channels(model, layer):
            used[layer.inputs[0]] += np.count_nonzero(model.kernels[layer.name], (0, 1, 3))
    order = {}
    for name, group in channel_groups(model).items():
        if name not in fixed:
            counts = np.sum([used[tensor][places].sum(0) for tensor, places in group.places.items()], 0)
            order[name] = np.argsort(-counts, kind="stable")
    return with_channels(model, order)
