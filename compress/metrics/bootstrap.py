"""How far a difference in mAP owes to the choice of pictures: the paired percentile bootstrap (Efron 1979)."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from compress.data.dataset import Dataset
from compress.metrics import kitti
from compress.metrics.matches import Kind, judge
from compress.metrics.overlaps import Overlaps
from compress.metrics.precision_recall import Tally, interpolated, tally_of

RESAMPLES = 1000
LEVEL = 0.95
_AT_ONCE = 50  # Resamples. It keeps a curve's arrays in the processor's cache, and memory flat.


class Difference(NamedTuple):
    value: float
    low: float
    high: float


def map_differences(data: Dataset, base: Overlaps, others: Sequence[Overlaps]) -> list[Difference]:
    """Each of `others`' mAP less that of `base`, with its interval. Every model sees the same seeded resamples."""
    models, pictures = [tallies_of(data, each) for each in (base, *others)], base.labels.pictures
    rng, maps = np.random.default_rng(0), []
    for batch in range(1 + RESAMPLES // _AT_ONCE):
        draws = rng.integers(pictures, size=(_AT_ONCE, pictures)) if batch else np.arange(pictures)[None]
        weights = np.stack([np.bincount(draw, minlength=pictures) for draw in draws], 1, dtype=np.float32)
        maps.append([weighted_map(data, tallies, weights) for tallies in models])
    first, *rest = np.concatenate(maps, 1)
    tails = (1 - LEVEL) / 2, (1 + LEVEL) / 2
    return [Difference(float(gap[0]), *np.quantile(gap[1:], tails).tolist()) for gap in (each - first for each in rest)]


def tallies_of(data: Dataset, overlaps: Overlaps) -> list[Tally]:
    """One for each of the curves whose areas mAP averages."""
    if data.metric == "kitti_ap11":
        return [tally for _, _, tally in kitti.tallies(overlaps, data.classes)]
    verdicts, tallies = judge(data, overlaps), []
    for index in np.unique(verdicts.classes[verdicts.classes >= 0]):
        at = np.flatnonzero((overlaps.found.labels == index) & (verdicts.kind != Kind.IGNORED))
        at = at[np.argsort(-overlaps.found.scores[at], kind="stable")]
        objects = np.bincount(overlaps.labels.picture[verdicts.classes == index], minlength=overlaps.labels.pictures)
        right = verdicts.kind[at] == Kind.RIGHT
        tallies.append(tally_of(objects, overlaps.picture[at], np.arange(len(at)), right, right, ~right))
    return tallies


def weighted_map(data: Dataset, tallies: Sequence[Tally], weights: np.ndarray) -> np.ndarray:
    """A report's `map` [n], with each picture counted as many times as `weights` [pictures, n] says."""
    if data.metric == "kitti_ap11":
        return np.mean([kitti.weighted_ap(tally, weights)[0] for tally in tallies], 0)
    total, classes = np.zeros((2, weights.shape[1]))
    for tally in tallies:
        (hits, precision), objects = tally.curve(weights), tally.objects @ weights
        total += 100 * (np.diff(hits, prepend=0) * interpolated(precision)).sum(1) / np.maximum(objects, 1)
        classes += objects > 0  # A class with no objects has no AP.
    return total / np.maximum(classes, 1)
