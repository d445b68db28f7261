"""How long a detector takes in int8, in units of one multiply-add. It is the same on every machine.

The constants are a least-squares fit to XNNPACK on AVX2, over SqueezeDets of random widths.
"""

import math

from compress.models.detector import Detector
from compress.models.graph import INPUT, Conv, Node, Pool

LANES = 8  # Kernels work on this many channels at a time, and pad to it.
_PER_VALUE = {Conv: 28, Pool: 120}  # for each value that such a node writes
_PER_PIXEL = 600  # of the input, for all that does not depend on the widths


def per_channel(node: Node, shape: tuple[int, int, int]) -> int:
    """The work of writing one of a node's channels, besides multiplying."""
    return shape[0] * shape[1] * _PER_VALUE.get(type(node), 0)


def work(detector: Detector) -> int:
    shapes = detector.shapes()
    total = _PER_PIXEL * math.prod(shapes[INPUT][:2])
    for node in detector.graph:
        total += per_channel(node, shapes[node.name]) * shapes[node.name][2]
    for name, kernel in detector.kernels.items():
        padded = (-(-channels // LANES) * LANES for channels in kernel.shape[2:])
        total += math.prod((*shapes[name][:2], *kernel.shape[:2], *padded))
    return total
