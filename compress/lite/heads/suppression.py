"""From a score for every anchor and class to a picture's detections."""

import numpy as np

from compress.data.boxes import Detections, iou

SCORE_FLOOR = 0.001
CANDIDATES = 3000  # the best anchors, which alone reach suppression


def best_classes(boxes: np.ndarray, scores: np.ndarray, threshold: float) -> Detections:
    """Each anchor as its best class, best first. `boxes` is [anchors, 4], and `scores` [anchors, classes]."""
    best = scores.max(1)
    kept = np.flatnonzero((best >= max(threshold, SCORE_FLOOR)) & np.isfinite(boxes).all(1))
    kept = kept[np.argsort(-best[kept], kind="stable")[:CANDIDATES]]
    return Detections(boxes[kept], scores[kept].argmax(1), best[kept])


def suppressed(found: Detections, max_iou: float, limit: int, across_classes: bool = False) -> Detections:
    """Greedy non-maximum suppression of thousands of boxes. Only those that are kept are set against the rest."""
    alive, kept = np.ones(len(found), bool), list[int]()
    groups = np.zeros_like(found.labels) if across_classes else found.labels
    while len(kept) < limit and alive.any():
        best = int(alive.argmax())
        kept.append(best)
        alive[best] = False
        rivals = np.flatnonzero(alive & (groups == groups[best]))
        alive[rivals] = iou(found.boxes[best], found.boxes[rivals]) <= max_iou
    return found[np.array(kept, int)]
