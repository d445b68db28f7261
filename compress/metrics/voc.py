"""Average precision by the rules of the PASCAL VOC development kit (Everingham et al. 2010)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from compress import boxes as geometry
from compress.boxes import Detections
from compress.data.dataset import DONT_CARE, Sample

MIN_IOU = 0.5


@dataclass(frozen=True)
class Pairs:
    """A whole split at once: its detections, its objects, and each pair of them that shares a picture and a class."""

    found: Detections  # [d], by class and then best first
    group: np.ndarray  # [d]: the same for detections of one class in one picture
    unlabelled: np.ndarray  # [d]: mostly inside a DontCare region
    boxes: np.ndarray  # [o, 4]
    difficult: np.ndarray  # [o]
    counts: np.ndarray  # [classes]: the objects that can be missed
    detection: np.ndarray  # [p], rising
    object: np.ndarray  # [p]
    iou: np.ndarray  # [p]


def pairs_of(samples: Sequence[Sample], found: Sequence[Detections], classes: Sequence[str]) -> Pairs:
    regions, kinds = len(classes), len(classes) + 1
    index = {DONT_CARE: regions} | {name: i for i, name in enumerate(classes)}
    rows = [
        (picture * kinds + index[label.name], label.difficult, *label.box)
        for picture, sample in enumerate(samples)
        for label in sample.labels
        if label.name in index
    ]
    table = np.array(rows, float).reshape(-1, 6)
    keys, difficult, boxes = table[:, 0].astype(int), table[:, 1] > 0, table[:, 2:]

    every = Detections(
        np.concatenate([each.boxes for each in found]).astype(float),
        np.concatenate([each.labels for each in found]).astype(int),
        np.concatenate([each.scores for each in found]),
    )
    order = np.lexsort((-every.scores, every.labels))
    every, first = every[order], np.repeat(np.arange(len(samples)) * kinds, [len(each) for each in found])[order]

    inside, region = _joined(first + regions, keys)
    unlabelled = np.zeros(len(every), bool)
    unlabelled[inside[geometry.covered(every.boxes[inside], boxes[region]) > MIN_IOU]] = True
    detection, match = _joined(group := first + every.labels, keys)
    counts = np.bincount(keys[~difficult] % kinds, minlength=kinds)[:regions]
    iou = geometry.iou(every.boxes[detection], boxes[match])
    return Pairs(every, group, unlabelled, boxes, difficult, counts, detection, match, iou)


def voc_ap(pairs: Pairs) -> tuple[dict[int, float], dict[int, float]]:
    """AP in percent for each class that has objects: over all recall points (VOC 2010 on), and at 11 (VOC 2007)."""
    near = np.flatnonzero(pairs.iou >= MIN_IOU)
    near = near[np.argsort(-pairs.iou[near], kind="stable")]
    # A detection answers for the object that it overlaps most, even when a surer one has taken it.
    detection, best = np.unique(pairs.detection[near], return_index=True)
    match = pairs.object[near[best]]
    right, excused = np.zeros(len(pairs.found), bool), pairs.unlabelled.copy()
    right[detection[np.unique(match, return_index=True)[1]]] = True
    excused[detection] = pairs.difficult[match]
    curves = precisions(pairs, right, excused)
    tenths = np.arange(11) / 10
    return (
        {kind: float(100 * curve.sum() / pairs.counts[kind]) for kind, curve in curves.items()},
        {kind: sampled(curve, pairs.counts[kind], tenths) for kind, curve in curves.items()},
    )


def precisions(pairs: Pairs, right: np.ndarray, excused: np.ndarray) -> dict[int, np.ndarray]:
    """For each class that has objects, the best precision at or past each of its right detections."""
    right, ends = right[~excused], np.searchsorted(pairs.found.labels[~excused], np.arange(len(pairs.counts) + 1))
    curves = {}
    for kind in np.flatnonzero(pairs.counts).tolist():
        ranks = np.flatnonzero(right[ends[kind] : ends[kind + 1]]) + 1
        curves[kind] = np.maximum.accumulate((np.arange(1, len(ranks) + 1) / ranks)[::-1])[::-1]
    return curves


def sampled(curve: np.ndarray, objects: int, recalls: np.ndarray) -> float:
    """The mean precision at `recalls`, in percent. It is 0 at a recall that was never reached."""
    reached = np.arange(1, len(curve) + 1) / objects
    return float(100 * np.append(curve, 0)[np.searchsorted(reached, recalls)].mean())


def _joined(left: np.ndarray, right: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every (i, j) with left[i] == right[j], in order."""
    order = np.argsort(right, kind="stable")
    start = np.searchsorted(right[order], left)
    count = np.searchsorted(right[order], left, "right") - start
    i = np.repeat(np.arange(len(left)), count)
    return i, order[np.arange(len(i)) + (start - count.cumsum() + count)[i]]
