"""Average precision by the rules of KITTI's development kit (Geiger et al. 2012), for 2D boxes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from compress.data.boxes import Detections, sizes
from compress.data.dataset import LOOKALIKES, Sample
from compress.metrics.overlaps import Labels, Overlaps, labels_of, overlaps_of
from compress.metrics.precision_recall import PrecisionRecall, interpolated, precision_recall_of


class Difficulty(NamedTuple):
    min_height: float
    max_occlusion: int
    max_truncation: float

    def admits(self, labels: Labels) -> np.ndarray:
        tall = sizes(labels.boxes)[:, 1] > self.min_height
        return tall & (labels.occlusion <= self.max_occlusion) & (labels.truncation <= self.max_truncation)


DIFFICULTIES = {"easy": Difficulty(40, 0, 0.15), "moderate": Difficulty(25, 1, 0.3), "hard": Difficulty(25, 2, 0.5)}
_RECALL_STEPS = 40


def min_iou(name: str) -> float:
    return 0.7 if name == "Car" else 0.5


def kitti_ap(
    samples: Sequence[Sample], found: Sequence[Detections], classes: Sequence[str]
) -> tuple[dict[str, dict[str, float]], dict[str, dict[str, float]]]:
    """AP in percent by class and difficulty: at 11 recall points, and at 40."""
    at_11: dict[str, dict[str, float]] = {name: {} for name in classes}
    at_40: dict[str, dict[str, float]] = {name: {} for name in classes}
    for name, level, curve in curves(overlaps_of(labels_of(samples), found), classes):
        at_11[name][level], at_40[name][level] = (ap.item() for ap in weighted_ap(curve, np.ones((len(samples), 1))))
    return at_11, at_40


def scarce_classes(samples: Sequence[Sample], classes: Sequence[str]) -> list[str]:
    """Those whose AP cannot reach 100 at every difficulty: each recall step needs an object of its own."""
    labels = labels_of(samples)
    easy = labels.names[DIFFICULTIES["easy"].admits(labels)]
    return [name for name in classes if np.count_nonzero(easy == name) <= _RECALL_STEPS]


def weighted_ap(curve: PrecisionRecall, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """AP [n] at 11 recall points and at 40, with each picture counted as many times as `weights` [pictures, n] says."""
    hits, precision = curve.weighted(weights)
    ranks, reached = _ranks(curve.objects @ weights, hits[:, -1])
    steps = np.array([np.searchsorted(*each) for each in zip(hits, ranks, strict=True)])
    best = interpolated(np.take_along_axis(precision, steps, 1) * reached)
    return 100 * best[:, ::4].mean(1), 100 * best[:, 1:].mean(1)


def curves(overlaps: Overlaps, classes: Sequence[str]) -> Iterator[tuple[str, str, PrecisionRecall]]:
    """One for each class and difficulty."""
    labels, found = overlaps.labels, overlaps.found
    for index, name in enumerate(classes):
        wanted = np.isin(labels.names, [name, LOOKALIKES.get(name, name)])
        fitting = wanted[overlaps.label] & (overlaps.iou > min_iou(name))
        unlabelled = overlaps.unlabelled(min_iou(name))
        for level, difficulty in DIFFICULTIES.items():
            counts = (labels.names == name) & difficulty.admits(labels)
            small = sizes(found.boxes)[:, 1] < difficulty.min_height
            seen = (found.labels == index) | small  # The kit lets a small detection of any class absorb an object.
            pairs = np.flatnonzero(fitting & seen[overlaps.detection])
            yield name, level, _curve(overlaps, pairs, counts, small, seen & ~small & ~unlabelled)


def _curve(
    overlaps: Overlaps, pairs: np.ndarray, counts: np.ndarray, small: np.ndarray, liable: np.ndarray
) -> PrecisionRecall:
    """`counts` [labels] are those that can be missed. `liable` [detections] are wrong unless an object takes them."""
    label, detection, fit = overlaps.label[pairs], overlaps.detection[pairs], overlaps.iou[pairs]
    scoring = counts[label] & ~small[detection]
    contested, number = np.unique(detection, return_inverse=True)
    place = _places(overlaps.picture[contested])
    labels, of_pair = np.unique(label, return_inverse=True)
    turn = _places(overlaps.labels.picture[labels])[of_pair]

    # The kit matches twice. For recall, each object takes its surest detection.
    hits = np.zeros(len(small), bool)
    hits[detection[_taken(label, number, turn, np.ones((1, len(contested)), bool))[0] & scoring]] = True

    # For precision it takes the closest, anew at each threshold. A picture's matching changes only at the scores of its
    # contested detections, so row t holds every picture's matching with its best t + 1 of them.
    order = np.lexsort((-np.where(small[detection], 1e-3, fit), label))
    free = place <= np.arange(place.max(initial=0) + 1)[:, None]
    row, pair = _taken(label[order], number[order], turn[order], free).nonzero()
    pair = order[pair]
    last = np.append(place, 0)[1:] == 0
    most = place[last][np.cumsum(place == 0) - 1]
    row, pair = (each[row <= most[number[pair]]] for each in (row, pair))
    lowest = (number - place[number])[pair] + row  # The detection at whose score this matching begins.

    def added(by_pair: np.ndarray) -> np.ndarray:
        totals, change = np.bincount(lowest, by_pair[pair], len(contested)), np.zeros(len(small))
        change[contested] = totals - np.where(place, np.roll(totals, 1), 0)
        return change

    objects = np.bincount(overlaps.labels.picture[counts], minlength=overlaps.labels.pictures)
    wrong = liable - added(liable[detection])
    return precision_recall_of(objects, overlaps.picture, -overlaps.found.scores, hits, added(scoring), wrong)


def _places(picture: np.ndarray) -> np.ndarray:
    """Each entry's place among those of its picture, from 0. `picture` is rising."""
    return np.arange(len(picture)) - np.searchsorted(picture, picture)


def _taken(label: np.ndarray, detection: np.ndarray, turn: np.ndarray, free: np.ndarray) -> np.ndarray:
    """[rows, pairs]: in its turn each label takes the first of its pairs whose detection is free in that row.

    Labels with the same turn are in different pictures, so they can all choose at once.
    """
    taken = np.zeros((len(free), len(label)), bool)
    for now in range(turn.max(initial=-1) + 1):
        at = np.flatnonzero(turn == now)
        options = np.where(free[:, detection[at]], at, len(label))
        first = np.minimum.reduceat(options, np.flatnonzero(np.diff(label[at], prepend=-1)), axis=1)
        row, column = (first < len(label)).nonzero()
        taken[row, first[row, column]] = True
        free[row, detection[first[row, column]]] = False
    return taken


def _ranks(objects: np.ndarray, hits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """[n, 41]: the hit at which recall is nearest to each step, and whether there is one. No hit serves twice."""
    objects, hits, steps = np.maximum(objects, 1.0, dtype=float)[:, None], hits[:, None], np.arange(_RECALL_STEPS + 1)
    recall = np.cumsum(np.sign(steps) / _RECALL_STEPS)  # Summed as the kit sums it: rounding decides its ties.
    below = np.floor(recall * objects)
    nearest = np.maximum(below + ((below + 1) / objects - recall < recall - below / objects), 1)
    ranks = np.maximum.accumulate(nearest - steps, 1) + steps
    return np.minimum(ranks, hits), np.insert(ranks[:, :-1], 0, 0, 1) < hits
