"""Flags of `squeezedet ship`."""

import re
from dataclasses import dataclass
from pathlib import Path

from flags import values
from flags.android import AndroidFlags, package_name
from flags.parsing import flag


def asset_name(text: str) -> str:
    """Android's packer leaves out names that start with a dot, and compresses any other suffix."""
    if not re.fullmatch(r"[^./\\][^/\\]*\.tflite", text) or not text.isprintable():
        raise ValueError("give a plain file name that ends in .tflite, such as detector.tflite")
    return text


@dataclass(frozen=True)
class ShipFlags(AndroidFlags):
    app: Path | None = flag(None, values.path, "An Android project, or its application module.")
    sources: bool = flag(False, bool, "Write Detector.kt into the app's package, in place of printing it.")
    package: str | None = flag(None, package_name, "The package to write it into. By default the module's namespace.")
    asset: str | None = flag(None, asset_name, "The file's name in the app. By default its own.")
    force: bool = flag(False, bool, "Replace a different model of that name.")
