"""A network's layers and how they connect. Keras, export and every compression method follow this one graph."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeVar

INPUT = "input"
LEAK = 0.1  # the slope of a leaky activation below zero
T = TypeVar("T")


@dataclass(frozen=True)
class Conv:
    name: str
    source: str
    size: int  # `size` and `width` shape a new layer; a trained one's are read from its weights
    width: int
    stride: int = 1
    padding: str = "same"
    activation: str | None = "relu"  # or "leaky"


@dataclass(frozen=True)
class Pool:
    name: str
    source: str
    size: int
    stride: int
    padding: str = "same"


@dataclass(frozen=True)
class Concat:
    name: str
    sources: tuple[str, ...]


Node = Conv | Pool | Concat
Graph = tuple[Node, ...]  # in running order; the last node is the head


def convs(graph: Graph) -> list[Conv]:
    return [node for node in graph if isinstance(node, Conv)]


def walk(
    graph: Graph,
    picture: T,
    conv: Callable[[Conv, T], T],
    pool: Callable[[Pool, T], T],
    concat: Callable[[Concat, list[T]], T],
) -> dict[str, T]:
    """Every node's value, given what each kind of node does."""
    values = {INPUT: picture}
    for node in graph:
        if isinstance(node, Conv):
            values[node.name] = conv(node, values[node.source])
        elif isinstance(node, Pool):
            values[node.name] = pool(node, values[node.source])
        else:
            values[node.name] = concat(node, [values[source] for source in node.sources])
    return values


def sources_of(node: Node) -> tuple[str, ...]:
    return node.sources if isinstance(node, Concat) else (node.source,)


def bottlenecks(graph: Graph) -> set[str]:
    """The nodes that everything after them depends on alone."""
    found, needed = set(), set[str]()
    for node in reversed(graph):
        if needed == {node.name}:
            found.add(node.name)
        needed = (needed - {node.name}) | set(sources_of(node))
    return found


def producers(graph: Graph) -> dict[str, tuple[str, ...]]:
    """For each node, the convolutions (or the input) whose channels it holds, in channel order."""
    start: tuple[str, ...] = (INPUT,)
    return walk(graph, start, lambda node, _: (node.name,), lambda _, names: names, lambda _, parts: sum(parts, ()))


def scale_groups(graph: Graph) -> list[tuple[str, ...]]:
    """Convolutions whose outputs meet in a concatenation, and so must share one int8 scale. The head is left out."""
    groups: dict[str, tuple[str, ...]] = {node.name: (node.name,) for node in convs(graph)[:-1]}
    for names in producers(graph).values():
        merged = tuple(dict.fromkeys(member for name in names for member in groups.get(name, ())))
        groups |= dict.fromkeys(merged, merged)
    return list(dict.fromkeys(groups.values()))


def shapes(
    graph: Graph, input_size: tuple[int, int], kernels: Mapping[str, tuple[int, ...]] | None = None
) -> dict[str, tuple[int, int, int]]:
    """(height, width, channels) of every node, from the kernels' shapes or else from the graph's own sizes."""

    def reduced(shape: tuple[int, int, int], window: tuple[int, ...], node: Conv | Pool) -> tuple[int, int]:
        rows, columns = (shape[i] if node.padding == "same" else shape[i] - window[i] + 1 for i in (0, 1))
        return -(-rows // node.stride), -(-columns // node.stride)

    def conv(node: Conv, shape: tuple[int, int, int]) -> tuple[int, int, int]:
        kernel = kernels[node.name] if kernels else (node.size, node.size, shape[2], node.width)
        return (*reduced(shape, kernel, node), kernel[3])

    return walk(
        graph,
        (input_size[1], input_size[0], 3),
        conv,
        lambda node, shape: (*reduced(shape, (node.size, node.size), node), shape[2]),
        lambda _, parts: (parts[0][0], parts[0][1], sum(part[2] for part in parts)),
    )


def stride(graph: Graph) -> int:
    """Input pixels from one cell of the head to the next."""
    strides = walk(graph, 1, lambda node, s: s * node.stride, lambda node, s: s * node.stride, lambda _, s: s[0])
    return strides[graph[-1].name]
