"""Ultralytics' exports: YOLOv5's head, and that of v8 and its successors."""

import ast
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import msgspec
import numpy as np

from compress.data.boxes import Detections
from compress.data.pictures import Size
from compress.lite.heads import NotADetector
from compress.lite.heads.suppression import best_classes, suppressed

INPUT_RANGE = (0.0, 1.0)
MAX_DETECTIONS = 300
NMS_IOU = {5: 0.45, 8: 0.7}  # what each version's own prediction uses
_STRIDES = ((8, 16, 32), (8, 16, 32, 64), (4, 8, 16, 32), (16, 32))
_V5_ANCHORS = 3  # for each cell
_MAX_NOTE_BYTES = 1_000_000
_MOST_FRACTION, _MOST_SCORE = 4.0, 1.05  # Rounding to int8 can take a score just past 1.


class ExportNote(msgspec.Struct):
    """What Ultralytics zips onto the file: JSON, or in older versions a Python dict."""

    names: dict[int, str] | list[str]
    stride: int
    task: str = "detect"
    license: str = ""

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.names[i] for i in range(len(self.names)))


@dataclass(frozen=True)
class YoloOutputs:
    """A row is a box's centre and size, for v5 then its objectness, and then a score for each class."""

    classes: int
    version: int  # 5 or 8
    anchors_last: bool
    input_size: Size

    def decode(self, outputs: Sequence[Any], xp: Any = np) -> tuple[Any, Any]:
        """Boxes [batch, anchors, 4], in the file's own unit, and scores [batch, anchors, classes]."""
        rows = xp.swapaxes(outputs[0], 1, 2) if self.anchors_last else outputs[0]
        centre, half = rows[..., :2], rows[..., 2:4] / 2
        scores = rows[..., 5:] * rows[..., 4:5] if self.version == 5 else rows[..., 4:]
        return xp.concatenate([centre - half, centre + half], -1), scores

    def detect(self, outputs: Sequence[np.ndarray], threshold: float) -> Detections:
        (boxes,), (scores,) = self.decode(outputs)
        if np.median(boxes[:, 2]) > _MOST_FRACTION:  # The anchors cover the picture, so these can only be pixels.
            boxes = boxes / np.tile(self.input_size, 2)
        if scores.max() > _MOST_SCORE or scores.min() < 1 - _MOST_SCORE:
            raise ValueError("these are no scores")
        return suppressed(best_classes(boxes, scores, threshold), NMS_IOU[self.version], MAX_DETECTIONS)


def export_note(files: Mapping[str, bytes]) -> ExportNote | None:
    for content in files.values():
        if content[:1] == b"{" and len(content) <= _MAX_NOTE_BYTES:
            with suppress(ValueError, SyntaxError, RecursionError, MemoryError):
                note = json.loads(content) if b'"names"' in content else ast.literal_eval(content.decode())
                return msgspec.convert(note, ExportNote, strict=False, str_keys=True)
    return None


def yolo_outputs(shapes: Sequence[Sequence[int]], input_size: Size, note: ExportNote | None) -> YoloOutputs | None:
    """Known by its one output, which has a row for each cell of the usual strides, or for v5 three."""
    if note and note.task != "detect":
        raise NotADetector(f"Ultralytics exported it to {note.task}, and only detectors are read. Give a detect model.")
    if len(shapes) != 1 or len(shapes[0]) != 3:
        return None
    _, first, last = shapes[0]
    cells = {sum(-(-input_size[0] // s) * -(-input_size[1] // s) for s in strides) for strides in _STRIDES}
    if last in cells and first > 4:
        return YoloOutputs(first - 4, 8, True, input_size)
    if first / _V5_ANCHORS in cells and last > 5:
        return YoloOutputs(last - 5, 5, False, input_size)
    if note and first in cells and last == 4 + len(note.names):  # Without the note, this could be YOLOX's raw head.
        return YoloOutputs(last - 4, 8, False, input_size)
    return None
