"""Which tensors need an int8 range, and which must share one."""

from scipy.cluster.hierarchy import DisjointSet

from compress.graph.fusion import fused_activations
from compress.graph.model import Model


def range_groups(model: Model) -> list[tuple[str, ...]]:
    """Every tensor that an int8 file holds, with those that meet in a concatenation, a pool or the like together."""
    fused = fused_activations(model)
    names = [name for name in model.shapes if name not in fused]
    sets = DisjointSet(names)
    for node in model.nodes:
        for name in node.inputs if node.KEEPS_RANGE else ():
            sets.merge(node.name, name)
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(sets[name], []).append(name)
    return list(map(tuple, groups.values()))
