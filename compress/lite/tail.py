"""The part of another tool's tail that gradients pass: from the body's outputs to what gives them meaning."""

from functools import lru_cache

from compress.graph.node import Node
from compress.graph.operators.carried import is_opaque
from compress.lite.reading import read_graph
from compress.lite.stored import Stored


class Tail:
    """Its `ends` are the file's outputs, in order, or else what an opaque operator such as suppression reads."""

    def __init__(self, shell: bytes) -> None:
        self.stored = Stored(shell)
        self.model, names, _ = read_graph(self.stored)
        self.sources = [names[index] for index in self.stored.inputs]
        self.nodes: list[Node] = []
        reached, ends = set(self.sources), list(self.model.outputs)
        for node in self.model.nodes:
            if reached.issuperset(node.inputs) and not is_opaque(node):
                reached.add(node.name)
                self.nodes.append(node)
            else:
                ends += node.inputs
        self.ends = [name for name in dict.fromkeys(ends) if name in reached and name not in self.model.constants]


tail_of = lru_cache(2)(Tail)
