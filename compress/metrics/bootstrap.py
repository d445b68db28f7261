"""How far a difference in mAP owes to the choice of pictures: the paired percentile bootstrap (Efron 1979)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from compress.data.dataset import Dataset
from compress.metrics import kitti
from compress.metrics.matches import Kind, match_detections
from compress.metrics.overlaps import Overlaps
from compress.metrics.precision_recall import PrecisionRecall, interpolated, precision_recall_of

RESAMPLES = 1000
LEVEL = 0.95
_AT_ONCE = 50  # Resamples. It keeps a curve's arrays in the processor's cache, and memory flat.


class Difference(NamedTuple):
    value: float
    low: float
    high: float


def map_differences(data: Dataset, base: Overlaps, others: Sequence[Overlaps]) -> list[Difference]:
    """Each of `others`' mAP less that of `base`, with its interval. Every model sees the same seeded resamples."""
    models, pictures = [curves_of(data, each) for each in (base, *others)], base.labels.pictures
    rng, maps = np.random.default_rng(0), []
    for batch in range(1 + RESAMPLES // _AT_ONCE):
        draws = rng.integers(pictures, size=(_AT_ONCE, pictures)) if batch else np.arange(pictures)[None]
        weights = np.stack([np.bincount(draw, minlength=pictures) for draw in draws], 1, dtype=np.float32)
        maps.append([weighted_map(data, curves, weights) for curves in models])
    first, *rest = np.concatenate(maps, 1)
    tails = (1 - LEVEL) / 2, (1 + LEVEL) / 2
    return [Difference(float(gap[0]), *np.quantile(gap[1:], tails).tolist()) for gap in (each - first for each in rest)]


def curves_of(data: Dataset, overlaps: Overlaps) -> list[PrecisionRecall]:
    """One for each of the curves whose areas mAP averages."""
    if data.metric == "kitti_ap11":
        return [curve for _, _, curve in kitti.curves(overlaps, data.classes)]
    matches, curves = match_detections(data, overlaps), []
    for index in np.unique(matches.classes[matches.classes >= 0]):
        at = np.flatnonzero((overlaps.found.labels == index) & (matches.kind != Kind.IGNORED))
        at = at[np.argsort(-overlaps.found.scores[at], kind="stable")]
        objects = np.bincount(overlaps.labels.picture[matches.classes == index], minlength=overlaps.labels.pictures)
        right = matches.kind[at] == Kind.RIGHT
        curves.append(precision_recall_of(objects, overlaps.picture[at], np.arange(len(at)), right, right, ~right))
    return curves


def weighted_map(data: Dataset, curves: Sequence[PrecisionRecall], weights: np.ndarray) -> np.ndarray:
    """A report's `map` [n], with each picture counted as many times as `weights` [pictures, n] says."""
    if data.metric == "kitti_ap11":
        return np.mean([kitti.weighted_ap(curve, weights)[0] for curve in curves], 0)
    total, classes = np.zeros((2, weights.shape[1]))
    for curve in curves:
        (hits, precision), objects = curve.weighted(weights), curve.objects @ weights
        total += 100 * (np.diff(hits, prepend=0) * interpolated(precision)).sum(1) / np.maximum(objects, 1)
        classes += objects > 0  # A class with no objects has no AP.
    return total / np.maximum(classes, 1)
