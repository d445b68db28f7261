"""Flags of `squeezedet app`."""

from dataclasses import dataclass
from pathlib import Path

from flags import values
from flags.android import AndroidFlags, package_name
from flags.parsing import flag


@dataclass(frozen=True)
class AppFlags(AndroidFlags):
    out: Path | None = flag(None, values.path, "The folder for the project.")
    package: str = flag("com.example.detector", package_name, "The app's package and id.")
