"""What is chosen for an architecture when a detector is made."""

from typing import NamedTuple

from compress.graph.operators.window import Padding


class Layout(NamedTuple):
    padding: Padding = "same"
    strides: tuple[int, ...] = (16,)  # of the heads, the finest first, where the architecture has a choice
