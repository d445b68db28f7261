"""Flags of `squeezedet detect`."""

from dataclasses import dataclass
from pathlib import Path

from flags import values
from flags.hints import HintFlags
from flags.parsing import flag
from flags.shared import JsonFlags


@dataclass(frozen=True)
class ThresholdFlags(JsonFlags):
    threshold: float | None = flag(
        None,
        values.number(0, 1),
        "The least score of a box. By default the one that was tuned for the model, or else 0.4.",
    )


@dataclass(frozen=True)
class DetectFlags(HintFlags, ThresholdFlags):
    out: Path | None = flag(
        None, values.path, "A folder for drawn copies and boxes.json. By default detections; with --json, none."
    )
    labels: str | None = flag(
        None, values.one_of("yolo", "coco"), "Also write the pictures' boxes into --out as labels: yolo or coco."
    )
    camera: int | None = flag(None, values.whole(0, 99), "The number of a camera to read, from 0, until Ctrl-C.")
    frames: int | None = flag(None, values.whole(1), "Stop a video or the camera after this many frames.")
