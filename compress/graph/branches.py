"""Residual branches: chains of layers whose result is added to their own input, so that a model can do without them."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import msgspec
import numpy as np

from compress.graph.folding import pruned_to
from compress.graph.model import Model
from compress.graph.node import Node
from compress.graph.operators.arithmetic import Add
from compress.graph.operators.layers import Layer, as_read


class Branch(NamedTuple):
    nodes: tuple[str, ...]  # in running order. The last is a layer.
    add: str


def residual_branches(model: Model) -> list[Branch]:
    """Those whose sum only layers read, since a layer's bias can take over the constant that a branch leaves behind."""
    nodes, found = {node.name: node for node in model.nodes}, []
    for add in (node for node in model.nodes if isinstance(node, Add)):
        if not all(isinstance(reader, Layer) for reader in _past_adds(model, add.name)):
            continue
        for source, end in (add.inputs, add.inputs[::-1]):
            chain = [end]
            while chain[0] != source and model.only_reader(chain[0]) and chain[0] in nodes:
                if len(inputs := nodes[chain[0]].inputs) != 1:
                    break
                chain.insert(0, inputs[0])
            if chain[0] == source != end and end in model.kernels and model.shapes[source] == model.shapes[add.name]:
                found.append(Branch(tuple(chain[1:]), add.name))
    return found


def _past_adds(model: Model, name: str) -> Iterator[Node | None]:
    """What reads a tensor or a sum that it is in, once for each way there. None stands for the model's user."""
    if name in model.outputs:
        yield None
    for reader in model.readers[name]:
        if isinstance(reader, Add) and model.shapes[reader.name] == model.shapes[name]:
            yield from _past_adds(model, reader.name)
        else:
            yield reader


def without_branch(model: Model, branch: Branch) -> Model:
    """As if the branch's last kernel were zero, but for the edges of layers that pad."""
    constant, biases = model.biases[branch.nodes[-1]], dict(model.biases)
    for layer in _past_adds(model, branch.add):
        assert layer
        kernel = model.kernels[layer.name]
        biases[layer.name] = biases[layer.name] + np.sum(kernel * as_read(constant, kernel), (0, 1, 2))
    (add,) = (node for node in model.nodes if node.name == branch.add)
    (source,) = set(add.inputs) - {branch.nodes[-1]}
    nodes = tuple(
        msgspec.structs.replace(node, inputs=tuple(source if name == add.name else name for name in node.inputs))
        for node in model.nodes
    )
    return pruned_to(replace(model, nodes=nodes, biases=biases), model.outputs)
