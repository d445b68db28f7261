"""Flags of `squeezedet evaluate`."""

from dataclasses import dataclass
from pathlib import Path

from flags import values
from flags.hints import HintFlags
from flags.parsing import flag
from flags.shared import DataFlags


def _renames(text: str) -> tuple[tuple[str, str], ...]:
    pairs = [[side.strip() for side in part.split(":")] for part in values.names(text)]
    if not all(len(pair) == 2 and all(pair) and pair[1].isprintable() for pair in pairs):
        raise ValueError("give pairs of the model's name and the data's, such as person:Pedestrian,tv:tvmonitor")
    return tuple((old, new) for old, new in pairs)


@dataclass(frozen=True)
class ScoringFlags(HintFlags, DataFlags):
    rename: tuple[tuple[str, str], ...] = flag(
        (), _renames, "The data's names for a model's classes, where they differ: person:Pedestrian,tv:tvmonitor."
    )


@dataclass(frozen=True)
class EvaluateFlags(ScoringFlags):
    detections: Path | None = flag(None, values.path, "A folder of KITTI result files to score, in place of MODEL.")
