"""Average precision by the rules of KITTI's development kit (Geiger et al. 2012), for 2D boxes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from compress import boxes as geometry
from compress.boxes import Detections
from compress.data.dataset import DONT_CARE, LOOKALIKES, Sample


class Difficulty(NamedTuple):
    min_height: float
    max_occlusion: int
    max_truncation: float


DIFFICULTIES = {"easy": Difficulty(40, 0, 0.15), "moderate": Difficulty(25, 1, 0.3), "hard": Difficulty(25, 2, 0.5)}
_RECALL_STEPS = 40


def min_iou(name: str) -> float:
    return 0.7 if name == "Car" else 0.5


class _Frame(NamedTuple):
    """One picture, for one class and difficulty."""

    fits: np.ndarray  # [objects, detections]: IoU, or 0 where it is too low to match
    counts: np.ndarray  # [objects]: False for those that are neither found nor missed
    scores: np.ndarray  # [detections]
    small: np.ndarray  # [detections]: too low in height to be right or wrong
    excused: np.ndarray  # [detections]: small, or inside a DontCare region


def kitti_ap(
    samples: Sequence[Sample], found: Sequence[Detections], classes: Sequence[str]
) -> tuple[dict[str, dict[str, float]], dict[str, dict[str, float]]]:
    """AP in percent by class and difficulty: at 11 recall points, and at 40."""
    at_11: dict[str, dict[str, float]] = {}
    at_40: dict[str, dict[str, float]] = {}
    for index, name in enumerate(classes):
        frames = [_frames(sample, detections, index, name) for sample, detections in zip(samples, found, strict=True)]
        for level, of_level in zip(DIFFICULTIES, zip(*frames, strict=True), strict=True):
            precision = _precision(of_level)
            at_11.setdefault(name, {})[level] = float(100 * precision[::4].mean())
            at_40.setdefault(name, {})[level] = float(100 * precision[1:].mean())
    return at_11, at_40


def _frames(sample: Sample, found: Detections, index: int, name: str) -> list[_Frame]:
    boxes = sample.boxes()
    wanted = [i for i, label in enumerate(sample.labels) if label.name in (name, LOOKALIKES.get(name))]
    fits = geometry.iou(boxes[wanted, None], found.boxes)
    fits[fits <= min_iou(name)] = 0
    regions = boxes[[label.name == DONT_CARE for label in sample.labels]]
    unlabelled = (geometry.covered(found.boxes[:, None], regions) > min_iou(name)).any(1)
    frames = []
    for level in DIFFICULTIES.values():
        counts = [
            label.name == name
            and label.box[3] - label.box[1] > level.min_height
            and label.occlusion <= level.max_occlusion
            and label.truncation <= level.max_truncation
            for label in (sample.labels[i] for i in wanted)
        ]
        small = found.boxes[:, 3] - found.boxes[:, 1] < level.min_height
        seen = (found.labels == index) | small  # The kit lets a small detection of any class absorb an object.
        excused = small | unlabelled
        frames.append(_Frame(fits[:, seen], np.array(counts, bool), found.scores[seen], small[seen], excused[seen]))
    return frames


def _precision(frames: Sequence[_Frame]) -> np.ndarray:
    """The best precision at or past each of 41 evenly spaced recalls."""
    hits = sorted((score for frame in frames for score in _hit_scores(frame)), reverse=True)
    thresholds = _thresholds(hits, sum(int(frame.counts.sum()) for frame in frames))
    right, wrong = np.zeros((2, len(thresholds)))
    every = np.arange(len(thresholds))
    for frame in frames:
        free = frame.scores >= thresholds[:, None]  # All thresholds are matched at once.
        for fit, counts in zip(frame.fits, frame.counts, strict=True):
            if fit.any():
                appeal = free * np.where(frame.small, np.minimum(fit, 1e-3), fit)
                choice = appeal.argmax(1)
                taken = appeal[every, choice] > 0
                free[every[taken], choice[taken]] = False
                right += taken & ~frame.small[choice] & counts
        wrong += (free & ~frame.excused).sum(1)
    precision = np.zeros(_RECALL_STEPS + 1)
    precision[: len(thresholds)] = right / np.maximum(right + wrong, 1)
    return np.maximum.accumulate(precision[::-1])[::-1]


def _hit_scores(frame: _Frame) -> list[float]:
    """Scores of the right detections when each object takes its surest match."""
    free, hits = np.ones(len(frame.scores), bool), []
    for fit, counts in zip(frame.fits, frame.counts, strict=True):
        if len(options := np.flatnonzero(free & (fit > 0))):
            choice = options[frame.scores[options].argmax()]
            free[choice] = False
            if counts and not frame.small[choice]:
                hits.append(frame.scores[choice])
    return hits


def _thresholds(hits: Sequence[float], objects: int) -> np.ndarray:
    """The scores at which recall is nearest to each step."""
    chosen, recall = [], 0.0
    for rank, score in enumerate(hits, 1):
        if rank == len(hits) or (rank + 1) / objects - recall >= recall - rank / objects:
            chosen.append(score)
            recall += 1 / _RECALL_STEPS
    return np.array(chosen)
