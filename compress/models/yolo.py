"""YOLO's two networks (Redmon et al. 2016) with a 3×3 convolution in place of their dense layers (Do, Lee and Kim)."""

from compress.models.graph import INPUT, Concat, Conv, Graph, Node, Pool

_FAST_WIDTHS = (16, 32, 64, 128, 256, 512, 1024, 1024, 1024)
_FAST_POOLED = 6
# GoogLeNet's modules (Szegedy et al. 2015): 1×1, 3×3 reduce, 3×3, 5×5 reduce, 5×5, pool projection.
_INCEPTIONS = {
    "3a": (64, 96, 128, 16, 32, 32),
    "3b": (128, 128, 192, 32, 96, 64),
    "4a": (192, 96, 208, 16, 48, 64),
    "4b": (160, 112, 224, 24, 64, 64),
    "4c": (128, 128, 256, 24, 64, 64),
    "4d": (112, 144, 288, 32, 64, 64),
    "4e": (256, 160, 320, 32, 128, 128),
    "5a": (256, 160, 320, 32, 128, 128),
    "5b": (384, 192, 384, 48, 128, 128),
}
_POOLED_INCEPTIONS = ("3b", "4e")


def fast_yolo(head_width: int, padding: str) -> Graph:
    nodes: list[Node] = []
    for number, width in enumerate(_FAST_WIDTHS, 1):
        nodes.append(Conv(f"conv{number}", nodes[-1].name if nodes else INPUT, 3, width, activation="leaky"))
        if number <= _FAST_POOLED:
            nodes.append(Pool(f"pool{number}", nodes[-1].name, 2, 2, padding))
    return (*nodes, Conv("head", nodes[-1].name, 3, head_width, activation=None))


def googlenet(head_width: int, padding: str) -> Graph:
    nodes: list[Node] = [
        Conv("conv1", INPUT, 7, 64, 2, padding),
        Pool("pool1", "conv1", 3, 2, padding),
        Conv("conv2/reduce", "pool1", 1, 64),
        Conv("conv2/3x3", "conv2/reduce", 3, 192),
        Pool("pool2", "conv2/3x3", 3, 2, padding),
    ]
    for number, widths in _INCEPTIONS.items():
        name, source = f"inception{number}", nodes[-1].name
        nodes += [
            Conv(f"{name}/1x1", source, 1, widths[0]),
            Conv(f"{name}/reduce3x3", source, 1, widths[1]),
            Conv(f"{name}/3x3", f"{name}/reduce3x3", 3, widths[2]),
            Conv(f"{name}/reduce5x5", source, 1, widths[3]),
            Conv(f"{name}/5x5", f"{name}/reduce5x5", 5, widths[4]),
            Pool(f"{name}/pool", source, 3, 1),
            Conv(f"{name}/projection", f"{name}/pool", 1, widths[5]),
            Concat(name, tuple(f"{name}/{branch}" for branch in ("1x1", "3x3", "5x5", "projection"))),
        ]
        if number in _POOLED_INCEPTIONS:
            nodes.append(Pool(f"pool{number}", name, 3, 2, padding))
    return (
        *nodes,
        Conv("conv6", nodes[-1].name, 3, 1024, 2, activation="leaky"),
        Conv("conv7", "conv6", 3, 1024, activation="leaky"),
        Conv("head", "conv7", 3, head_width, activation=None),
    )
