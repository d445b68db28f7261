"""The ConvDet head: what its channels mean, and how they become detections.

`postprocess` writes `detect` as operators, from the same `centre_grids` and `decode`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from compress.data.boxes import Detections, suppress, voted

CANDIDATES = 300  # anchors, and then anchor and class pairs, that reach suppression, unless pictures are crowded
SCORE_FLOOR = 0.005


@dataclass(frozen=True)
class Head:
    classes: int
    anchors: tuple[tuple[float, float], ...]  # the same number for each scale, the finest scale's first
    anchor_centres: str
    input_size: tuple[int, int]
    grid: tuple[int, int]  # columns, rows
    nms_iou: float
    max_detections: int
    shared_classes: bool = False  # YOLO's way: one set of class logits for a cell, and not one for each anchor
    voting: bool = False
    coarser_grids: tuple[tuple[int, int], ...] = ()  # of the scales after the first
    candidates: int = CANDIDATES

    @staticmethod
    def width(anchors: int, classes: int, shared_classes: bool) -> int:
        return 5 * anchors + classes * (1 if shared_classes else anchors)

    @property
    def grids(self) -> tuple[tuple[int, int], ...]:
        return (self.grid, *self.coarser_grids)

    @property
    def per_cell(self) -> int:
        return len(self.anchors) // len(self.grids)

    @property
    def first_cells(self) -> np.ndarray:
        """Where each scale starts among the cells of all, and then how many those are."""
        return np.cumsum([0, *(columns * rows for columns, rows in self.grids)])

    @property
    def sharing(self) -> int:
        """How many anchors read the same class logits."""
        return self.per_cell if self.shared_classes else 1

    @property
    def parts(self) -> dict[str, slice]:
        """Channels by meaning. They differ widely in range, so in int8 each part is a convolution of its own."""
        logits, count = self.per_cell // self.sharing * self.classes, self.per_cell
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
        """The finest scale's `centre_grids`."""
        first, pitch = self.centre_grids()
        return first[0], pitch[0]

    def centre_grids(self) -> tuple[np.ndarray, np.ndarray]:
        """For each scale [scales, 2], the first cell's centre and the distance between cells, in input pixels."""
        if self.anchor_centres == "spread":
            pitch = np.divide(self.input_size, np.add(self.grids, 1))
            return pitch, pitch
        pitch = np.divide(self.input_size, self.grids)
        return pitch / 2, pitch

    def scale_of(self, index: np.ndarray) -> np.ndarray:
        """Of the anchors with these indices."""
        return np.searchsorted(self.first_cells, index // self.per_cell, "right") - 1

    def anchors_at(self, index: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Centres [n, 2] and sizes [n, 2] of the anchors with these indices."""
        (cell, shape), scale = np.divmod(index, self.per_cell), self.scale_of(index)
        row, column = np.divmod(cell - self.first_cells[scale], np.array(self.grids)[scale, 0])
        first, pitch = self.centre_grids()
        centre = first[scale] + pitch[scale] * np.stack([column, row], -1)
        return centre.astype(np.float32), np.array(self.anchors, np.float32)[scale * self.per_cell + shape]

    @property
    def anchor_count(self) -> int:
        return int(self.first_cells[-1]) * self.per_cell

    def detect(self, output: np.ndarray) -> Detections:
        """One picture's detections from the head's output, with boxes in fractions of the picture's sides."""
        logits, confidence, offsets = self.split(output)
        index = np.argsort(-confidence, kind="stable")[: self.candidates]
        odds = np.exp(logits[index] - logits[index].max(1, keepdims=True))
        objectness = 0.5 + 0.5 * np.tanh(confidence[index, None] / 2)
        scores = (odds / odds.sum(1, keepdims=True) * objectness).ravel()
        best = np.argsort(-scores, kind="stable")[: self.candidates]
        best = best[scores[best] > SCORE_FLOOR]
        index = index[best // self.classes]
        corners = decode(offsets[index, :2], offsets[index, 2:], *self.anchors_at(index))
        boxes = np.clip(np.concatenate(corners, 1) / np.tile(self.input_size, 2), 0, 1)
        every = Detections(boxes, best % self.classes, scores[best])
        kept = suppress(every, self.nms_iou, self.max_detections)
        return voted(kept, every, self.nms_iou) if self.voting else kept


def in_a_row(outputs: Sequence[Any], xp: Any = np) -> Any:
    """The cells of every scale's output [batch, rows, columns, channels], as [batch, cells, channels]."""
    rows = [xp.reshape(output, (-1, output.shape[1] * output.shape[2], output.shape[3])) for output in outputs]
    return rows[0] if len(rows) == 1 else xp.concat(rows, 1)


def decode(shift: Any, stretch: Any, centre: Any, size: Any, xp: Any = np) -> tuple[Any, Any]:
    """Top left and bottom right corners, from offsets and their anchors. Every argument is [n, 2]."""
    middle = centre + shift * size
    half = size * xp.exp(xp.minimum(stretch, 1.0)) * xp.maximum(stretch, 1.0) * 0.5  # exp, made linear above 1
    return middle - half, middle + half
