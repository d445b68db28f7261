"""Flags of `squeezedet detect`."""

from dataclasses import dataclass
from pathlib import Path

from flags import values
from flags.parsing import flag
from flags.shared import JsonFlags

THRESHOLD = 0.4


@dataclass(frozen=True)
class ThresholdFlags(JsonFlags):
    threshold: float | None = flag(
        None,
        values.number(0, 1),
        f"The least score of a box. By default the one with the best F1 in a run folder's report, or else {THRESHOLD}.",
    )


@dataclass(frozen=True)
class DetectFlags(ThresholdFlags):
    out: Path | None = flag(
        None, values.path, "A folder for drawn copies and boxes.json. By default detections; with --json, none."
    )
    camera: int | None = flag(None, values.whole(0, 99), "The number of a camera to read, from 0, until Ctrl-C.")
    frames: int | None = flag(None, values.whole(1), "Stop a video or the camera after this many frames.")
