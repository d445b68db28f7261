"""SqueezeDet (Wu et al. 2016): SqueezeNet 1.1, two more fire modules and the ConvDet head."""

from compress.models.graph import INPUT, Concat, Conv, Graph, Node, Pool

_SQUEEZE_WIDTHS = (16, 16, 32, 32, 48, 48, 64, 64, 96, 96)
_POOLED_FIRES = (3, 5)


def graph(head_width: int, padding: str) -> Graph:
    nodes: list[Node] = [Conv("conv1", INPUT, 3, 64, 2, padding), Pool("pool1", "conv1", 3, 2, padding)]
    for number, width in enumerate(_SQUEEZE_WIDTHS, 2):
        fire = f"fire{number}"
        squeeze = Conv(f"{fire}/squeeze1x1", nodes[-1].name, 1, width)
        expands = [Conv(f"{fire}/expand{size}x{size}", squeeze.name, size, 4 * width) for size in (1, 3)]
        nodes += [squeeze, *expands, Concat(fire, tuple(expand.name for expand in expands))]
        if number in _POOLED_FIRES:
            nodes.append(Pool(f"pool{number}", fire, 3, 2, padding))
    return (*nodes, Conv("conv12", nodes[-1].name, 3, head_width, activation=None))
