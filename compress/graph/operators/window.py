"""What convolutions and pools share: a window that moves over a picture."""

from typing import Annotated, Literal

import msgspec
from ai_edge_litert import schema_py_generated as schema

Padding = Literal["same", "valid"]
Positive = Annotated[int, msgspec.Meta(gt=0)]


def positions(side: int, window: int, stride: int, padding: Padding) -> int:
    """How many places the window takes along a side."""
    return -(-(side if padding == "same" else side - window + 1) // stride)


def margins(side: int, window: int, stride: int, padding: Padding) -> tuple[int, int]:
    """The zeros before and after a side."""
    spare = max(0, -side % stride + window - stride) if padding == "same" else 0
    return spare // 2, spare - spare // 2


def padding_code(padding: Padding) -> int:
    return getattr(schema.Padding, padding.upper())


def padding_of(code: int) -> Padding:
    return "same" if code == schema.Padding.SAME else "valid"
