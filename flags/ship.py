"""Flags of `squeezedet ship`."""

import re
from dataclasses import dataclass
from pathlib import Path

from flags import values
from flags.detect import ThresholdFlags
from flags.parsing import flag


def asset_name(text: str) -> str:
    """Android's packer leaves out names that start with a dot, and compresses any other suffix."""
    if not re.fullmatch(r"[^./\\][^/\\]*\.tflite", text) or not text.isprintable():
        raise ValueError("give a plain file name that ends in .tflite, such as detector.tflite")
    return text


@dataclass(frozen=True)
class ShipFlags(ThresholdFlags):
    app: Path | None = flag(None, values.path, "An Android project, or its application module.")
    name: str | None = flag(None, str, "Which of a run folder's models to take, in place of its chosen one.")
    max_size: int | None = flag(
        None, values.byte_count, "Take the most accurate model whose download is at most this, such as 300KB."
    )
    asset: str | None = flag(None, asset_name, "The file's name in the app. By default its own.")
    force: bool = flag(False, bool, "Replace a different file of that name.")
