"""Which anchors are the positives of which objects."""

from typing import NamedTuple

import numpy as np

from compress.data import boxes as geometry
from compress.data.dataset import IGNORED
from compress.tasks.convdet.head import Head

BACKGROUND = -2
_LEAST_MERIT = 0.4
_AROUND = np.mgrid[-2:3, -2:3].reshape(2, -1).T  # An object's anchors are looked for in these cells around its centre.


class Targets(NamedTuple):
    """What each anchor should say."""

    labels: np.ndarray  # int32 [anchors]: a class, IGNORED or BACKGROUND
    boxes: np.ndarray  # float32 [anchors, 4]


class Assigner:
    """Gives each object up to `per_object` anchors. With one it is the paper's rule: the best by IoU."""

    def __init__(self, head: Head, per_object: int) -> None:
        self._per_cell, self._per_object = head.per_cell, per_object
        # For each scale: its first cell's number, its grid, that cell's centre, and the distance between cells.
        self._scales = list(zip(head.first_cells, np.array(head.grids), *head.centre_grids(), strict=False))
        self._centres, sizes = head.anchors_at(np.arange(head.anchor_count))
        self._anchors = np.concatenate([self._centres - sizes / 2, self._centres + sizes / 2], 1)
        self._pitch = head.centre_grids()[1][head.scale_of(np.arange(head.anchor_count))].astype(np.float32)

    def __call__(self, boxes: np.ndarray, labels: np.ndarray) -> Targets:
        count, boxes = len(self._anchors), boxes.astype(np.float32)
        targets = Targets(np.full(count, BACKGROUND, np.int32), np.zeros((count, 4), np.float32))
        for box in boxes[labels == IGNORED]:
            reach = np.maximum(geometry.sizes(box) / 2, self._pitch[-1])
            near = self._within(geometry.centres(box) - reach, geometry.centres(box) + reach)
            anchors = self._anchors[near]
            targets.labels[near[(geometry.iou(anchors, box) > 0.3) | (geometry.covered(anchors, box) > 0.6)]] = IGNORED
        boxes, labels = boxes[labels != IGNORED], labels[labels != IGNORED]
        owner, chosen = self._positives(boxes[:, None])
        targets.labels[chosen], targets.boxes[chosen] = labels[owner], boxes[owner]
        return targets

    def _positives(self, boxes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Objects and their anchors, for `boxes` [n, 1, 4]. Of two claims to an anchor, the better comes last."""
        near, exists = self._around(geometry.centres(boxes[:, 0]))
        offset = (self._centres[near] - geometry.centres(boxes)) / np.maximum(
            geometry.sizes(boxes) / 2, self._pitch[near]
        )
        across, down = np.square(offset[..., 0]), np.square(offset[..., 1])
        fit = geometry.iou(self._anchors[near], boxes) * (exists & (across <= 1) & (down <= 1))
        fit *= np.exp(-(0.5 if self._per_object > 1 else 1e-4) * (across + down))
        best = np.argsort(-fit, 1)[:, : self._per_object]
        fit = np.take_along_axis(fit, best, 1)
        # Relative to the object's own best, so that a small object keeps its anchors beside a large one.
        merit = fit / np.maximum(fit[:, :1], 1e-9)
        owner, rank = np.nonzero(merit > _LEAST_MERIT)
        order = np.argsort(merit[owner, rank], kind="stable")
        return owner[order], near[owner, best[owner, rank]][order]

    def _in_cells(self, cells: np.ndarray) -> np.ndarray:
        """The anchors [..., k × per cell] of `cells` [..., k]."""
        per_cell = self._per_cell
        return (cells[..., None] * per_cell + np.arange(per_cell)).reshape(
            *cells.shape[:-1], cells.shape[-1] * per_cell
        )

    def _around(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The anchors [n, k] in the cells around each point, and which of those cells are on the grid."""
        cells, exists = [], []
        for start, grid, first, pitch in self._scales:
            place = np.rint((points - first) / pitch).astype(int).clip(0, grid - 1)[:, None] + _AROUND
            exists.append(((place >= 0) & (place < grid)).all(2))
            cells.append((start + place[..., 1] * grid[0] + place[..., 0]) * exists[-1])
        return self._in_cells(np.hstack(cells)), np.hstack(exists).repeat(self._per_cell, 1)

    def _within(self, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        """The anchors whose centres lie between two corners."""
        cells = []
        for start, grid, first, pitch in self._scales:
            begin, end = np.ceil((low - first) / pitch).clip(0), np.minimum((high - first) // pitch + 1, grid)
            columns, rows = (np.arange(*span, dtype=int) for span in zip(begin, end, strict=True))
            cells.append((start + rows[:, None] * grid[0] + columns).ravel())
        return self._in_cells(np.concatenate(cells))


def by_cell(head: Head, boxes: np.ndarray, labels: np.ndarray) -> Targets:
    """YOLO's rule: an object belongs to every box of the cell that holds its centre. Of two, the larger gets it."""
    shape = (*head.grid[::-1], len(head.anchors))
    kinds, wanted = np.full(shape, BACKGROUND, np.int32), np.zeros((*shape, 4), np.float32)
    for i in np.lexsort((geometry.area(boxes), labels != IGNORED)):
        cell = geometry.centres(boxes[i]) / head.input_size * head.grid
        column, row = np.clip(cell.astype(int), 0, np.subtract(head.grid, 1))
        kinds[row, column], wanted[row, column] = labels[i], boxes[i]
    return Targets(kinds.ravel(), wanted.reshape(-1, 4))
