"""SqueezeDet (Wu et al. 2016): SqueezeNet 1.1 and two more fire modules."""

from compress.graph.node import INPUT
from compress.graph.operators.layout import Concat
from compress.graph.operators.spatial import MaxPool
from compress.graph.sketch import Sketch
from compress.models.layout import Layout

_SQUEEZE_WIDTHS = (16, 16, 32, 32, 48, 48, 64, 64, 96, 96)
_POOLED_FIRES = (3, 5)


def squeezedet(net: Sketch, layout: Layout) -> dict[str, str]:
    x = net.conv("conv1", INPUT, 3, 64, 2, layout.padding)
    x = net.add(MaxPool("pool1", (x,), (3, 3), (2, 2), layout.padding))
    for number, width in enumerate(_SQUEEZE_WIDTHS, 2):
        fire = f"fire{number}"
        x = net.conv(f"{fire}/squeeze1x1", x, 1, width)
        x = net.add(Concat(fire, tuple(net.conv(f"{fire}/expand{size}x{size}", x, size, 4 * width) for size in (1, 3))))
        if number in _POOLED_FIRES:
            x = net.add(MaxPool(f"pool{number}", (x,), (3, 3), (2, 2), layout.padding))
    return {"conv12": x}
