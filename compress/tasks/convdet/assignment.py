"""Which anchors are the positives of which objects."""

from typing import NamedTuple

import numpy as np

from compress.data import boxes as geometry
from compress.data.dataset import IGNORED
from compress.tasks.convdet.head import Head

BACKGROUND = -2


class Targets(NamedTuple):
    """What each anchor should say."""

    labels: np.ndarray  # int32 [anchors]: a class, IGNORED or BACKGROUND
    boxes: np.ndarray  # float32 [anchors, 4]


class Assigner:
    """Gives each object up to `per_object` anchors. With one it is the paper's rule: the best by IoU."""

    def __init__(self, head: Head, per_object: int) -> None:
        self._centres, sizes = head.anchors_at(np.arange(head.anchor_count))
        self._anchors = np.concatenate([self._centres - sizes / 2, self._centres + sizes / 2], 1)
        self._pitch = head.centre_grids()[1][head.scale_of(np.arange(head.anchor_count))]
        self._per_object = per_object

    def __call__(self, boxes: np.ndarray, labels: np.ndarray) -> Targets:
        count = len(self._anchors)
        targets = Targets(np.full(count, BACKGROUND, np.int32), np.zeros((count, 4), np.float32))
        claim = np.zeros(count)
        for box, label in zip(boxes, labels, strict=True):
            reach = np.maximum(geometry.sizes(box) / 2, self._pitch)
            offset = self._centres - geometry.centres(box)
            near = np.flatnonzero((np.abs(offset[:, 0]) <= reach[:, 0]) & (np.abs(offset[:, 1]) <= reach[:, 1]))
            fit = geometry.iou(self._anchors[near], box)
            if label == IGNORED:
                unsure = near[(fit > 0.3) | (geometry.covered(self._anchors[near], box) > 0.6)]
                targets.labels[unsure[claim[unsure] == 0]] = IGNORED
            elif len(near):
                if self._per_object > 1:
                    fit *= np.exp(-0.5 * np.square(offset[near] / reach[near]).sum(1))
                best = np.argsort(-fit)[: self._per_object]
                # Relative to the object's own best, so that a small object keeps its anchors beside a large one.
                merit = fit[best] / max(fit[best[0]], 1e-9)
                won = merit > np.maximum(claim[near[best]], 0.4)
                chosen = near[best[won]]
                claim[chosen], targets.labels[chosen], targets.boxes[chosen] = merit[won], label, box
        return targets


def by_cell(head: Head, boxes: np.ndarray, labels: np.ndarray) -> Targets:
    """YOLO's rule: an object belongs to every box of the cell that holds its centre. Of two, the larger gets it."""
    shape = (*head.grid[::-1], len(head.anchors))
    kinds, wanted = np.full(shape, BACKGROUND, np.int32), np.zeros((*shape, 4), np.float32)
    for i in np.lexsort((geometry.area(boxes), labels != IGNORED)):
        cell = geometry.centres(boxes[i]) / head.input_size * head.grid
        column, row = np.clip(cell.astype(int), 0, np.subtract(head.grid, 1))
        kinds[row, column], wanted[row, column] = labels[i], boxes[i]
    return Targets(kinds.ravel(), wanted.reshape(-1, 4))
