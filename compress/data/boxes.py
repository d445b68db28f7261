"""Box geometry. A box is (left, top, right, bottom) on the last axis.

Functions that take `xp` work on NumPy arrays and on tensors alike: it is the module that has `minimum` and `maximum`.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

_TINY = 1e-9
OWN_VOTE = 1e-9  # so that a box which overlaps nothing, not even itself, stays as it is


@dataclass(frozen=True)
class Detections:
    """What a detector found in one picture, best first."""

    boxes: np.ndarray  # [n, 4], in the picture's own pixels
    labels: np.ndarray  # [n], indices into the detector's classes
    scores: np.ndarray  # [n]

    def __getitem__(self, which: np.ndarray | slice) -> Detections:
        return Detections(self.boxes[which], self.labels[which], self.scores[which])

    def __len__(self) -> int:
        return len(self.scores)

    def scaled(self, size: tuple[int, int]) -> Detections:
        """From fractions of a picture's sides to its pixels."""
        return Detections(self.boxes * np.tile(size, 2), self.labels, self.scores)

    def relabelled(self, labels: np.ndarray) -> Detections:
        """With label i changed to `labels[i]`, and left out where that is negative."""
        return Detections(self.boxes, labels[self.labels], self.scores)[labels[self.labels] >= 0]


def sizes(boxes: Any) -> Any:
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes: Any) -> Any:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def area(boxes: Any) -> Any:
    size = sizes(boxes)
    return size[..., 0] * size[..., 1]


def intersection(a: Any, b: Any, xp: Any = np) -> Any:
    size = xp.maximum(xp.minimum(a[..., 2:], b[..., 2:]) - xp.maximum(a[..., :2], b[..., :2]), 0.0)
    return size[..., 0] * size[..., 1]


def iou(a: Any, b: Any, xp: Any = np) -> Any:
    """Intersection over union, broadcast: `iou(a[:, None], b)` gives every pair."""
    shared = intersection(a, b, xp)
    return shared / xp.maximum(area(a) + area(b) - shared, _TINY)


def covered(a: Any, b: Any) -> Any:
    """The share of `a` that lies inside `b`, broadcast."""
    return intersection(a, b) / np.maximum(area(a), _TINY)


def giou(a: Any, b: Any, xp: Any = np) -> Any:
    """Generalised IoU (Rezatofighi et al. 2019), which still has a slope when the boxes do not touch."""
    union = area(a) + area(b) - intersection(a, b, xp)
    hull = xp.maximum(a[..., 2:], b[..., 2:]) - xp.minimum(a[..., :2], b[..., :2])
    return iou(a, b, xp) - 1 + union / xp.maximum(hull[..., 0] * hull[..., 1], _TINY)


def suppress(found: Detections, max_iou: float, limit: int) -> Detections:
    """Greedy non-maximum suppression within each class, keeping at most `limit`."""
    clashes = (iou(found.boxes[:, None], found.boxes) > max_iou) & (found.labels[:, None] == found.labels)
    alive = np.ones(len(found), bool)
    kept: list[int] = []
    while len(kept) < limit and alive.any():
        best = int(alive.argmax())
        kept.append(best)
        alive &= ~clashes[best]
        alive[best] = False
    return found[np.array(kept, int)]


def voted(kept: Detections, every: Detections, min_iou: float) -> Detections:
    """Each kept box as the mean of those of its class that overlap it, weighted by their squared scores.

    This is box voting (Gidaris and Komodakis 2015): neighbouring anchors err differently, so their mean fits better.
    """
    votes = (iou(kept.boxes[:, None], every.boxes) > min_iou) * (kept.labels[:, None] == every.labels) * every.scores**2
    boxes = (votes @ every.boxes + OWN_VOTE * kept.boxes) / (votes.sum(1, keepdims=True) + OWN_VOTE)
    return Detections(boxes, kept.labels, kept.scores)
