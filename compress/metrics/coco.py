"""Average precision by COCO's rules (Lin et al. 2014): IoU from 0.5 to 0.95, at 101 recall points."""

import numpy as np

from compress.metrics.matches import MIN_IOU, Matches
from compress.metrics.overlaps import Overlaps
from compress.metrics.voc import precisions, sampled

_MIN_IOUS, _RECALLS = np.linspace(0.5, 0.95, 10), np.linspace(0, 1, 101)
_MOST_DETECTIONS = 100  # of one class in one picture


def coco_ap(matches: Matches) -> dict[int, float]:
    """AP in percent for each class that has objects. A difficult object is scored as a crowd."""
    pairs = matches.overlaps
    group = pairs.picture + pairs.labels.pictures * pairs.found.labels
    surplus, unlabelled = _ranks(group) >= _MOST_DETECTIONS, pairs.unlabelled(MIN_IOU)
    rights, in_crowds = _matched(pairs, matches.same & ~surplus[pairs.detection], group)
    by_iou = [
        precisions(matches, right, surplus | in_crowd | (unlabelled & ~right))
        for right, in_crowd in zip(rights, in_crowds, strict=True)
    ]
    return {
        kind: float(np.mean([sampled(curves[kind], matches.counts[kind], _RECALLS) for curves in by_iou]))
        for kind in by_iou[0]
    }


def _matched(pairs: Overlaps, among: np.ndarray, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[IoUs, detections] twice: which took an object, and which fell in a crowd.

    Surest first, each takes the free object that it overlaps most. Pictures and classes do not compete, so a turn
    serves the next detection of every one of them.
    """
    crowd = pairs.labels.difficult[pairs.label]
    fit = np.where(crowd, pairs.covered, pairs.iou)
    near = np.flatnonzero((fit >= _MIN_IOUS[0]) & among)
    near = near[np.lexsort((-pairs.label[near], -fit[near], crowd[near], pairs.detection[near]))]
    hopeful, of_pair = np.unique(pairs.detection[near], return_inverse=True)
    turns = _ranks(group[hopeful])[of_pair]

    right, in_crowd = np.zeros((2, len(_MIN_IOUS), len(pairs.found)), bool)
    free = np.ones((len(_MIN_IOUS), len(pairs.labels.boxes)), bool)
    for turn in np.unique(turns):
        now = near[turns == turn]
        level, option = np.nonzero((fit[now] >= _MIN_IOUS[:, None]) & free[:, pairs.label[now]])
        first = np.unique(level * len(pairs.found) + pairs.detection[now[option]], return_index=True)[1]
        level, chosen = level[first], now[option[first]]
        free[level, pairs.label[chosen]] = in_crowd[level, pairs.detection[chosen]] = crowd[chosen]
        right[level, pairs.detection[chosen]] = ~crowd[chosen]
    return right, in_crowd


def _ranks(groups: np.ndarray) -> np.ndarray:
    """For each entry, how many of its group come before it."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), int)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks
