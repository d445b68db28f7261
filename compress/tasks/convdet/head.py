"""The ConvDet head: what its channels mean, and how they become detections.

`compress.lite.postprocess` writes `detect` as operators, from the same `centre_grid` and `decode`.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from compress.data.boxes import Detections, suppress, voted

CANDIDATES = 300  # anchors, and then anchor and class pairs, that reach suppression
SCORE_FLOOR = 0.005


@dataclass(frozen=True)
class Head:
    classes: int
    anchors: tuple[tuple[float, float], ...]
    anchor_centres: str
    input_size: tuple[int, int]
    grid: tuple[int, int]  # columns, rows
    nms_iou: float
    max_detections: int
    shared_classes: bool = False  # YOLO's way: one set of class logits for a cell, and not one for each anchor
    voting: bool = False

    @staticmethod
    def width(anchors: int, classes: int, shared_classes: bool) -> int:
        return 5 * anchors + classes * (1 if shared_classes else anchors)

    @property
    def sharing(self) -> int:
        """How many anchors read the same class logits."""
        return len(self.anchors) if self.shared_classes else 1

    @property
    def parts(self) -> dict[str, slice]:
        """Channels by meaning. They differ widely in range, so in int8 each part is a convolution of its own."""
        logits, count = len(self.anchors) // self.sharing * self.classes, len(self.anchors)
        return {
            "logits": slice(0, logits),
            "confidence": slice(logits, logits + count),
            "offsets": slice(logits + count, logits + 5 * count),
        }

    def split(self, output: Any, xp: Any = np) -> tuple[Any, Any, Any]:
        """Logits [n, classes], confidences [n] and offsets [n, 4] of every anchor in `output`, cell by cell."""
        logits, confidence, offsets = (output[..., part] for part in self.parts.values())
        logits = xp.reshape(logits, (-1, self.classes))
        logits = xp.repeat(logits, self.sharing, 0) if self.shared_classes else logits
        return logits, xp.reshape(confidence, (-1,)), xp.reshape(offsets, (-1, 4))

    def centre_grid(self) -> tuple[np.ndarray, np.ndarray]:
        """The first cell's centre and the distance between cells, as (x, y) in input pixels."""
        if self.anchor_centres == "spread":
            pitch = np.divide(self.input_size, np.add(self.grid, 1))
            return pitch, pitch
        pitch = np.divide(self.input_size, self.grid)
        return pitch / 2, pitch

    def anchors_at(self, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Centres [n, 2] and sizes [n, 2] of the anchors with these indices."""
        cell, shape = np.divmod(index, len(self.anchors))
        first, pitch = self.centre_grid()
        centre = first + pitch * np.stack([cell % self.grid[0], cell // self.grid[0]], -1)
        return centre.astype(np.float32), np.array(self.anchors, np.float32)[shape]

    @property
    def anchor_count(self) -> int:
        return self.grid[0] * self.grid[1] * len(self.anchors)

    def detect(self, output: np.ndarray) -> Detections:
        """One picture's detections from the head's output, with boxes in fractions of the picture's sides."""
        logits, confidence, offsets = self.split(output)
        index = np.argsort(-confidence, kind="stable")[:CANDIDATES]
        odds = np.exp(logits[index] - logits[index].max(1, keepdims=True))
        sureness = 0.5 + 0.5 * np.tanh(confidence[index, None] / 2)
        scores = (odds / odds.sum(1, keepdims=True) * sureness).ravel()
        best = np.argsort(-scores, kind="stable")[:CANDIDATES]
        best = best[scores[best] > SCORE_FLOOR]
        index = index[best // self.classes]
        corners = decode(offsets[index, :2], offsets[index, 2:], *self.anchors_at(index))
        boxes = np.clip(np.concatenate(corners, 1) / np.tile(self.input_size, 2), 0, 1)
        every = Detections(boxes, best % self.classes, scores[best])
        kept = suppress(every, self.nms_iou, self.max_detections)
        return voted(kept, every, self.nms_iou) if self.voting else kept


def decode(shift: Any, stretch: Any, centre: Any, size: Any, xp: Any = np) -> tuple[Any, Any]:
    """Top left and bottom right corners, from offsets and their anchors. Every argument is [n, 2]."""
    middle = centre + shift * size
    half = size * xp.exp(xp.minimum(stretch, 1.0)) * xp.maximum(stretch, 1.0) * 0.5  # exp, made linear above 1
    return middle - half, middle + half
