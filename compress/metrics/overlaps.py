"""A whole split's labels and detections as flat arrays, with every pair of them that touches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from compress.data import boxes as geometry
from compress.data.boxes import Detections
from compress.data.dataset import DONT_CARE, Sample


@dataclass(frozen=True)
class Labels:
    """Every label of a split, in the order of its samples."""

    pictures: int
    picture: np.ndarray  # [o], rising
    names: np.ndarray  # [o]
    boxes: np.ndarray  # [o, 4]
    difficult: np.ndarray  # [o]
    occlusion: np.ndarray  # [o]
    truncation: np.ndarray  # [o]

    def indices(self, index: Mapping[str, int]) -> np.ndarray:
        """[o]: each one's number by its name, or -1."""
        return np.array([index.get(name, -1) for name in self.names.tolist()], int)


@dataclass(frozen=True)
class Overlaps:
    labels: Labels
    found: Detections  # [d], by picture and then best first
    picture: np.ndarray  # [d], rising
    label: np.ndarray  # [p], rising
    detection: np.ndarray  # [p]
    iou: np.ndarray  # [p], above 0
    covered: np.ndarray  # [p]: the share of the detection that is inside the label

    def unlabelled(self, share: float | np.ndarray) -> np.ndarray:
        """[d]: whether more than `share` (one for all, or [d]) of a detection is inside a DontCare region."""
        regions = (self.labels.names == DONT_CARE)[self.label]
        inside = self.covered > np.broadcast_to(share, len(self.found))[self.detection]
        return np.bincount(self.detection[regions & inside], minlength=len(self.found)) > 0


def labels_of(samples: Sequence[Sample]) -> Labels:
    every = [label for sample in samples for label in sample.labels]
    return Labels(
        len(samples),
        np.repeat(np.arange(len(samples)), [len(sample.labels) for sample in samples]),
        np.array([label.name for label in every], str),
        np.array([label.box for label in every], float).reshape(-1, 4),
        np.array([label.difficult for label in every], bool),
        np.array([label.occlusion for label in every], int),
        np.array([label.truncation for label in every], float),
    )


def overlaps_of(labels: Labels, found: Sequence[Detections]) -> Overlaps:
    counts = [len(each) for each in found]
    picture = np.repeat(np.arange(labels.pictures), counts)
    every = Detections(
        np.concatenate([each.boxes for each in found]).astype(float),
        np.concatenate([each.labels for each in found]).astype(int),
        np.concatenate([each.scores for each in found]).astype(float),
    )
    every = every[np.lexsort((-every.scores, picture))]
    first_label, first = np.searchsorted(labels.picture, np.arange(labels.pictures + 1)), np.cumsum([0, *counts])
    touching = []
    for top, bottom, left, right in zip(first_label, first_label[1:], first, first[1:], strict=False):
        rows, columns = geometry.intersection(labels.boxes[top:bottom, None], every.boxes[left:right]).nonzero()
        touching.append((rows + top, columns + left))
    label, detection = (np.concatenate(side) for side in zip(*touching, strict=True))
    pair = every.boxes[detection], labels.boxes[label]
    return Overlaps(labels, every, picture, label, detection, geometry.iou(*pair), geometry.covered(*pair))
