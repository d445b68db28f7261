"""Flags that say what another tool's model file leaves out."""

import math
from dataclasses import dataclass

from flags.parsing import flag
from flags.shared import JsonFlags


def pixel_range(text: str) -> tuple[float, float]:
    try:
        low, high = map(float, text.split(","))
    except ValueError:
        low = high = math.nan
    if not -math.inf < low < high < math.inf:
        raise ValueError("give what pixels 0 and 255 become, such as 0,1 or -1,1")
    return low, high


@dataclass(frozen=True)
class HintFlags(JsonFlags):
    input_range: tuple[float, float] | None = flag(
        None, pixel_range, "LOW,HIGH: what pixels 0 and 255 become, for a model whose metadata does not say."
    )
    class_names: str | None = flag(
        None, str, "For a model that has none, in order: cat,dog, or a file with one a line, or a data.yaml."
    )
