"""Activations that a runtime applies as a part of the operator before them."""

from compress.graph.model import Model
from compress.graph.operators.activations import Relu


def fused_activations(model: Model) -> dict[str, Relu]:
    """By the node that they follow, whose own output then never exists."""
    after = {node.name: model.only_reader(node.name) for node in model.nodes if node.FUSES}
    return {name: reader for name, reader in after.items() if isinstance(reader, Relu)}
