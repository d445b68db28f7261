"""Average precision by the rules of the PASCAL VOC development kit (Everingham et al. 2010)."""

import numpy as np

from compress.metrics.matches import Kind, Matches
from compress.metrics.precision_recall import interpolated


def voc_ap(matches: Matches) -> tuple[dict[int, float], dict[int, float]]:
    """AP in percent for each class that has objects: over all recall points (VOC 2010 on), and at 11 (VOC 2007)."""
    curves, counts = precisions(matches, matches.kind == Kind.RIGHT, matches.kind == Kind.IGNORED), matches.counts
    tenths = np.arange(11) / 10
    return (
        {kind: float(100 * curve.sum() / counts[kind]) for kind, curve in curves.items()},
        {kind: sampled(curve, counts[kind], tenths) for kind, curve in curves.items()},
    )


def precisions(matches: Matches, right: np.ndarray, excused: np.ndarray) -> dict[int, np.ndarray]:
    """For each class that has objects, the best precision at or past each of its right detections."""
    order = matches.by_class[~excused[matches.by_class]]
    right, ends = (
        right[order],
        np.searchsorted(matches.overlaps.found.labels[order], np.arange(len(matches.counts) + 1)),
    )
    curves = {}
    for kind in np.flatnonzero(matches.counts).tolist():
        ranks = np.flatnonzero(right[ends[kind] : ends[kind + 1]]) + 1
        curves[kind] = interpolated(np.arange(1, len(ranks) + 1) / ranks)
    return curves


def sampled(curve: np.ndarray, objects: int, recalls: np.ndarray) -> float:
    """The mean precision at `recalls`, in percent. It is 0 at a recall that was never reached."""
    reached = np.arange(1, len(curve) + 1) / objects
    return float(100 * np.append(curve, 0)[np.searchsorted(reached, recalls)].mean())
