"""Flags of `squeezedet inspect`."""

from dataclasses import dataclass
from pathlib import Path

from flags import values
from flags.parsing import flag
from flags.shared import DataFlags
from flags.values import Size


@dataclass(frozen=True)
class InspectFlags(DataFlags):
    split: str | None = flag(None, str, "What to count and draw: a split's name, or a file of ids. By default all.")
    out: Path | None = flag(None, values.path, "The folder for inspect.html. By default runs/ and the data's name.")
    input_size: Size | None = flag(
        None, values.size, "The input to measure boxes in, such as 640x480. By default fitted."
    )
    anchors: tuple[Size, ...] = flag((), values.sizes, "Anchors to hold the boxes against. By default fitted.")
    decode: bool = flag(
        True, bool, "false reads only each picture's header: quicker, but misses copies and a file cut short."
    )
