"""Flags of `squeezedet evaluate`."""

from dataclasses import dataclass
from pathlib import Path

from flags import values
from flags.parsing import flag
from flags.shared import DataFlags


@dataclass(frozen=True)
class EvaluateFlags(DataFlags):
    detections: Path | None = flag(None, values.path, "A folder of KITTI result files to score, in place of MODEL.")
