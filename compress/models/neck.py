"""A light feature pyramid (Lin et al. 2017) between any backbone and the heads."""

from collections.abc import Mapping

from compress.graph.operators.arithmetic import Add
from compress.graph.operators.spatial import MaxPool, Resize
from compress.graph.sketch import Sketch

WIDTHS = {16: 96, 8: 48}
BLOCKS = {16: 2, 8: 1}
SIDE = 5


def neck(net: Sketch, features: Mapping[int, str], strides: tuple[int, ...]) -> dict[str, str]:
    """From the backbone's `features`, by stride, to each head's name and what it reads, the finest first.

    Stride 16 answers for large objects too, so that a small set's examples of a class are not split among many heads.
    """
    x = net.conv("neck16/lateral", features[16], 1, WIDTHS[16], activation=None)
    x = _with_coarser(net, "neck16", x, features[32])
    finer = net.depthwise("neck16/down", features[8], 3, 2, activation=None)
    x = net.add(Add("neck16/with_finer", (x, net.conv("neck16/finer", finer, 1, WIDTHS[16], activation=None))))
    heads = {}
    for stride in (16, 8) if 8 in strides else (16,):
        name = f"neck{stride}"
        if stride < 16:
            lateral = net.conv(f"{name}/lateral", features[stride], 1, WIDTHS[stride], activation=None)
            x = _with_coarser(net, name, lateral, x)
        for number in range(BLOCKS[stride]):
            hidden = _expanded(net, f"{name}/{number}", x)
            change = net.conv(f"{name}/{number}/project", hidden, 1, net.width(x), activation=None)
            x = net.add(Add(f"{name}/{number}", (x, change)))
        if stride in strides:
            heads[f"head{stride}"] = _expanded(net, f"{name}/last", x)
    return dict(reversed(heads.items()))


def _with_coarser(net: Sketch, name: str, x: str, coarser: str) -> str:
    narrowed = net.conv(f"{name}/coarser", coarser, 1, net.width(x), activation=None)
    doubled = net.add(Resize(f"{name}/up", (narrowed,), (2.0, 2.0)))
    rows, columns = (1 + side % 2 for side in net.shapes[x][1:3])
    if rows * columns > 1:  # An odd side has a cell fewer.
        doubled = net.add(MaxPool(f"{name}/trimmed", (doubled,), (rows, columns), (1, 1), "valid"))
    return net.add(Add(f"{name}/with_coarser", (x, doubled)))


def _expanded(net: Sketch, name: str, x: str) -> str:
    mixed = net.depthwise(f"{name}/depthwise", x, SIDE, activation=None)
    return net.conv(f"{name}/expand", mixed, 1, 2 * net.width(x))
