"""YOLO's two networks (Redmon et al. 2016) with a 3×3 convolution in place of their dense layers (Do, Lee and Kim)."""

from compress.graph.node import INPUT
from compress.graph.operators.activations import LeakyRelu
from compress.graph.operators.layout import Concat
from compress.graph.operators.spatial import MaxPool
from compress.graph.sketch import Sketch
from compress.models.layout import Layout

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


def fast_yolo(net: Sketch, layout: Layout) -> dict[str, str]:
    x = INPUT
    for number, width in enumerate(_FAST_WIDTHS, 1):
        x = net.conv(f"conv{number}", x, 3, width, activation=LeakyRelu)
        if number <= _FAST_POOLED:
            x = net.add(MaxPool(f"pool{number}", (x,), (2, 2), (2, 2), layout.padding))
    return {"head": x}


def googlenet(net: Sketch, layout: Layout) -> dict[str, str]:
    def pool(name: str, x: str) -> str:
        return net.add(MaxPool(name, (x,), (3, 3), (2, 2), layout.padding))

    x = pool("pool1", net.conv("conv1", INPUT, 7, 64, 2, layout.padding))
    x = pool("pool2", net.conv("conv2/3x3", net.conv("conv2/reduce", x, 1, 64), 3, 192))
    for number, widths in _INCEPTIONS.items():
        x = _inception(net, f"inception{number}", x, widths)
        if number in _POOLED_INCEPTIONS:
            x = pool(f"pool{number}", x)
    x = net.conv("conv6", x, 3, 1024, 2, activation=LeakyRelu)
    return {"head": net.conv("conv7", x, 3, 1024, activation=LeakyRelu)}


def _inception(net: Sketch, name: str, x: str, widths: tuple[int, ...]) -> str:
    branches = (
        net.conv(f"{name}/1x1", x, 1, widths[0]),
        net.conv(f"{name}/3x3", net.conv(f"{name}/reduce3x3", x, 1, widths[1]), 3, widths[2]),
        net.conv(f"{name}/5x5", net.conv(f"{name}/reduce5x5", x, 1, widths[3]), 5, widths[4]),
        net.conv(f"{name}/projection", net.add(MaxPool(f"{name}/pool", (x,), (3, 3), (1, 1))), 1, widths[5]),
    )
    return net.add(Concat(name, branches))
