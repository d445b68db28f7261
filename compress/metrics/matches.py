"""What became of each detection: right, or which kind of error (after Hoiem et al. 2012)."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from compress.data.boxes import sizes
from compress.data.dataset import DONT_CARE, LOOKALIKES, Dataset
from compress.metrics import kitti
from compress.metrics.overlaps import Overlaps

MIN_IOU = 0.5
NEAR_IOU = 0.1  # Below this, a detection has nothing to do with a label.
_THRESHOLD_STEPS = 1000


class Kind(IntEnum):
    RIGHT = 0
    IGNORED = 1  # Neither right nor wrong by the metric's rules.
    WRONG_CLASS = 2
    BADLY_PLACED = 3
    DUPLICATE = 4
    BACKGROUND = 5


@dataclass(frozen=True)
class Matches:
    """A match depends only on higher-scoring detections, so these hold at every score threshold."""

    overlaps: Overlaps
    classes: np.ndarray  # [labels]: each one's index among the data set's classes, or -1 if it cannot be missed
    kind: np.ndarray  # [detections]
    label: np.ndarray  # [detections]: the label that it was matched to, or -1 for background
    same: np.ndarray  # [pairs]: whether the label is of the detection's class

    @cached_property
    def counts(self) -> np.ndarray:
        """For each class, the objects that can be missed."""
        return np.bincount(self.classes[self.classes >= 0])

    @cached_property
    def by_class(self) -> np.ndarray:
        """The detections in order of class, and then surest first."""
        return np.lexsort((-self.overlaps.found.scores, self.overlaps.found.labels))

    def of(self, kind: Kind, threshold: float) -> np.ndarray:
        """The detections of a kind that reach `threshold`, surest first."""
        at = np.flatnonzero((self.kind == kind) & (self.overlaps.found.scores >= threshold))
        return at[np.argsort(-self.overlaps.found.scores[at], kind="stable")]

    def missed(self, threshold: float) -> np.ndarray:
        """[labels]: the objects that have no right detection at `threshold`."""
        missed = self.classes >= 0
        missed[self.label[self.of(Kind.RIGHT, threshold)]] = False
        return missed


def match_detections(data: Dataset, overlaps: Overlaps) -> Matches:
    """By VOC's matching. For KITTI with its overlaps and lookalikes, over the objects of its hard level."""
    labels, found, by_kitti = overlaps.labels, overlaps.found, data.metric == "kitti_ap11"
    hard = kitti.DIFFICULTIES["hard"]
    own = labels.indices({name: i for i, name in enumerate(data.classes)})
    classes = np.where(hard.admits(labels) if by_kitti else ~labels.difficult, own, -1)
    alike = labels.indices({LOOKALIKES[n]: i for i, n in enumerate(data.classes) if by_kitti and n in LOOKALIKES})
    needed = np.array([kitti.min_iou(name) if by_kitti else MIN_IOU for name in data.classes])[found.labels]

    said = found.labels[overlaps.detection]
    same = (own[overlaps.label] == said) | (alike[overlaps.label] == said)
    label, fit = _closest(overlaps, same)
    other, other_fit = _closest(overlaps, ~same & (labels.names != DONT_CARE)[overlaps.label])
    matched = fit > needed if by_kitti else fit >= needed
    counted = matched & (np.append(classes, -1)[label] == found.labels)
    first = np.zeros(len(found), bool)
    first[np.flatnonzero(counted)[np.unique(label[counted], return_index=True)[1]]] = True
    excused = matched | overlaps.unlabelled(needed) | (by_kitti & (sizes(found.boxes)[:, 1] < hard.min_height))

    tests = {
        Kind.RIGHT: first,
        Kind.DUPLICATE: counted,
        Kind.IGNORED: excused,
        Kind.WRONG_CLASS: (other_fit >= MIN_IOU) & (other_fit > fit),
        Kind.BADLY_PLACED: fit >= NEAR_IOU,
    }
    kind = np.select(list(tests.values()), list(tests), Kind.BACKGROUND)
    about = np.select([kind == Kind.WRONG_CLASS, kind == Kind.BACKGROUND], [other, -1], label)
    return Matches(overlaps, classes, kind, about, same)


def best_threshold(matches: Matches) -> float | None:
    """The score threshold, in thousandths, with the best F1 over all classes. None if no detection is right."""
    scores, right = matches.overlaps.found.scores, matches.kind == Kind.RIGHT
    if not right.any():
        return None
    tried = np.unique(np.floor(scores[right] * _THRESHOLD_STEPS)) / _THRESHOLD_STEPS
    counted = scores[matches.kind != Kind.IGNORED]
    hits, kept = (len(each) - np.searchsorted(np.sort(each), tried) for each in (scores[right], counted))
    best = tried[np.argmax(2 * hits / (kept + np.count_nonzero(matches.classes >= 0)))]
    # F1 is the same down to the next detection. The middle of that gap leaves most room for other pictures.
    middle = (best + counted[counted < best].max(initial=0)) / 2
    return float(min(best, np.ceil(middle * _THRESHOLD_STEPS) / _THRESHOLD_STEPS))


def _closest(overlaps: Overlaps, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each detection, the label that it overlaps most in the pairs `among` (or -1), and that IoU."""
    pairs = np.flatnonzero(among)
    pairs = pairs[np.argsort(-overlaps.iou[pairs], kind="stable")]
    detection, best = np.unique(overlaps.detection[pairs], return_index=True)
    label, fit = np.full(len(overlaps.found), -1), np.zeros(len(overlaps.found))
    label[detection], fit[detection] = overlaps.label[pairs[best]], overlaps.iou[pairs[best]]
    return label, fit
