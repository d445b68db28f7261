"""How nearly a model answers as its original does, in percent. It needs no labels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from compress.data.boxes import Detections, iou
from compress.metrics.precision_recall import interpolated

SURE = 0.5  # the score from which the original's detections stand for objects
DOUBTFUL = 0.5  # of that score. Finding what the original gives this much is neither right nor wrong.
MIN_IOU = 0.5
NEAR = 0.2  # of the length of an anchor's values: about as far as a box can move and keep that IoU
_CANDIDATES = 100


class Pairing(NamedTuple):
    """One picture's detections set against the original's."""

    theirs: np.ndarray  # the original's scores
    ours: np.ndarray  # the model's
    partners: np.ndarray  # for each of `ours`, the original's score for the same thing, or 0


def paired_boxes(ours: Detections, theirs: Detections) -> Pairing:
    """Best first, each takes the best of the original's free boxes that has its class and overlaps it."""
    ours, theirs = ours[:_CANDIDATES], theirs[:_CANDIDATES]
    fits = (iou(ours.boxes[:, None], theirs.boxes) >= MIN_IOU) & (ours.labels[:, None] == theirs.labels)
    fits |= (ours.boxes[:, None] == theirs.boxes).all(2) & (ours.labels[:, None] == theirs.labels)  # those of no area
    partners = np.zeros(len(ours))
    for row in np.flatnonzero(fits.any(1)):
        if fits[row].any():
            partners[row] = theirs.scores[partner := fits[row].argmax()]
            fits[:, partner] = False
    return Pairing(theirs.scores, ours.scores, partners)


def paired_anchors(ours: Sequence[np.ndarray], theirs: Sequence[np.ndarray]) -> Pairing:
    """Each is scores [anchors, classes] and values [anchors, n], which cannot be decoded into boxes."""
    (scores, values), (their_scores, their_values) = ours, theirs
    near = np.linalg.norm(values - their_values, axis=1) <= NEAR * np.linalg.norm(their_values, axis=1)
    best, their_best = (np.argsort(-each.ravel(), kind="stable")[:_CANDIDATES] for each in (scores, their_scores))
    partners = (their_scores * near[:, None]).ravel()[best] * np.isin(best, their_best)
    return Pairing(their_scores.ravel()[their_best], scores.ravel()[best], partners)


def sure_score(pairings: Sequence[Pairing]) -> float:
    """`SURE`, or as much lower as leaves one object to every two pictures."""
    scores = np.sort(np.concatenate([each.theirs for each in pairings]))[::-1]
    scores = scores[scores > 0][: -(-len(pairings) // 2)]
    return float(scores.min(initial=SURE))


def detection_agreement(pairings: Sequence[Pairing]) -> float:
    """Average precision over all classes together, with the original's sure detections as the labels."""
    sure, (theirs, ours, partners) = sure_score(pairings), map(np.concatenate, zip(*pairings, strict=True))
    if not (objects := np.count_nonzero(theirs >= sure)):
        return 100.0 * (not (ours >= sure).any())
    partners = partners[np.argsort(-ours, kind="stable")]
    ranks = np.flatnonzero(partners[(partners >= sure) | (partners < DOUBTFUL * sure)] >= sure) + 1
    return float(100 * interpolated(np.arange(1, len(ranks) + 1) / ranks).sum() / objects)


def detection_gaps(pairings: Sequence[Pairing]) -> list[float]:
    """For each picture, the scores of what was lost of the sure detections, and of the sure ones that are new."""
    sure, gaps = sure_score(pairings), []
    for theirs, ours, partners in pairings:
        lost = theirs[theirs >= sure].sum() - np.minimum(ours, partners)[partners >= sure].sum()
        gaps.append(float(lost + np.maximum(ours - partners, 0)[ours >= sure].sum()))
    return gaps


def relative_error(ours: Sequence[np.ndarray], theirs: Sequence[np.ndarray]) -> float:
    """Of one picture's outputs: the root mean square of each one's error over its spread, at most 1, averaged.

    Whole numbers, such as a mask's classes, are right or wrong.
    """
    errors = []
    for own, wanted in zip(ours, theirs, strict=True):
        if wanted.dtype.kind != "f" and own.shape == wanted.shape:
            errors.append(np.mean(own != wanted))
            continue
        wanted = wanted.astype(float)
        spread = wanted.std() or np.abs(wanted).max(initial=0) or 1.0
        errors.append(np.sqrt(np.square(own - wanted).mean()) / spread if own.shape == wanted.shape else 1.0)
    return float(np.fmin(errors, 1).mean())
