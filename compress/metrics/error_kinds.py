"""A model's errors at one score threshold, counted and with examples, as plain data for a report."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from compress.data.boxes import iou, sizes
from compress.data.dataset import Sample
from compress.metrics.matches import NEAR_IOU, Kind, Matches

ERRORS = (Kind.WRONG_CLASS, Kind.BADLY_PLACED, Kind.DUPLICATE, Kind.BACKGROUND)
_EXAMPLES, _MOST_LISTED = 4, 50
_LEAST_F1_TO_DOUBT_LABELS = 0.5
_OCCLUSIONS = {0: "fully visible", 1: "partly hidden", 2: "largely hidden", 3: "occlusion unknown"}


@dataclass(frozen=True)
class Outcome:
    """One model on one split, keeping the detections that reach `threshold`."""

    samples: Sequence[Sample]
    classes: Sequence[str]
    matches: Matches
    threshold: float

    def of(self, kind: Kind) -> np.ndarray:
        return self.matches.of(kind, self.threshold)

    def missed(self) -> np.ndarray:
        return self.matches.missed(self.threshold)


def error_kinds(outcome: Outcome) -> dict[str, Any]:
    matches, missed = outcome.matches, outcome.missed()
    labels, found = matches.overlaps.labels, matches.overlaps.found
    confusion: dict[str, Counter[str]] = {}
    for each in np.concatenate([outcome.of(Kind.RIGHT), outcome.of(Kind.WRONG_CLASS)]):
        confusion.setdefault(str(labels.names[matches.label[each]]), Counter())[
            outcome.classes[found.labels[each]]
        ] += 1
    plainest = np.lexsort((-sizes(labels.boxes)[:, 1], labels.truncation, labels.occlusion))
    examples = {kind.name.lower(): _about_detections(outcome, outcome.of(kind)) for kind in ERRORS}
    examples["missed"] = (_about_label(outcome, each) for each in plainest[missed[plainest]])
    return {
        "threshold": outcome.threshold,
        "counts": {"missed": int(missed.sum())}
        | {kind.name.lower(): len(outcome.of(kind)) for kind in (Kind.RIGHT, *ERRORS)},
        "objects_by": _grouped(outcome, matches.classes >= 0),
        "missed_by": _grouped(outcome, missed),
        "confusion": confusion,
        "examples": {name: _one_a_picture(each, _EXAMPLES) for name, each in examples.items()},
    }


def lost_objects(before: Outcome, after: Outcome) -> dict[str, Any]:
    """The objects that `before` finds and `after` misses. The examples are those that `before` was surest of."""
    lost, surest = after.missed() & ~before.missed(), before.matches.label[before.of(Kind.RIGHT)]
    return {
        "count": int(lost.sum()),
        "gained": int((before.missed() & ~after.missed()).sum()),
        "by": _grouped(after, lost),
        "examples": _one_a_picture((_about_label(after, each) for each in surest[lost[surest]]), 2 * _EXAMPLES),
    }


def unlabelled(outcome: Outcome) -> dict[str, Any]:
    """Possible labelling mistakes: detections on no label at all, and scoring as much as the median right one.

    A poor model's false alarms say nothing of the labels, so none of its own is listed.
    """
    overlaps, right = outcome.matches.overlaps, outcome.of(Kind.RIGHT)
    min_score = float(np.median(overlaps.found.scores[right])) if len(right) else outcome.threshold
    labelled = overlaps.detection[(overlaps.iou >= NEAR_IOU) | (overlaps.covered > 0.5)]
    background = outcome.matches.of(Kind.BACKGROUND, min_score)
    suspects = background[~np.isin(background, labelled)]
    wrong = outcome.missed().sum() + sum(len(outcome.of(kind)) for kind in ERRORS)
    reliable = bool(2 * len(right) / max(2 * len(right) + wrong, 1) >= _LEAST_F1_TO_DOUBT_LABELS)
    listed = list(_about_detections(outcome, suspects[:_MOST_LISTED])) if reliable else []
    return {"min_score": min_score, "count": len(suspects), "reliable": reliable, "examples": listed}


def _grouped(outcome: Outcome, which: np.ndarray) -> dict[str, dict[str, int]]:
    """How many of the labels `which` are in each class, each quarter of the objects by height, and each occlusion."""
    labels, classes = outcome.matches.overlaps.labels, outcome.matches.classes
    heights, scored = sizes(labels.boxes)[:, 1], classes >= 0
    groups = {"class": (classes, dict(enumerate(outcome.classes)))}
    if scored.any():
        cuts = np.unique(np.quantile(heights[scored], (0.25, 0.5, 0.75)).round())
        bands = [f"under {cuts[0]:g}", *(f"{low:g} to {high:g}" for low, high in pairwise(cuts)), f"from {cuts[-1]:g}"]
        groups["size"] = np.digitize(heights, cuts), {i: f"{band} px high" for i, band in enumerate(bands)}
    if labels.occlusion[scored].any():
        groups["occlusion"] = labels.occlusion, _OCCLUSIONS
    return {
        title: {name: int((which & (group == i)).sum()) for i, name in names.items() if (scored & (group == i)).any()}
        for title, (group, names) in groups.items()
    }


def _about_label(outcome: Outcome, label: int) -> dict[str, Any]:
    """An object, with the surest detection that answered for it at any score, which shows why it was missed."""
    answers = np.flatnonzero(outcome.matches.label == label)
    return _example(outcome, label, answers[0] if len(answers) else -1)


def _about_detections(outcome: Outcome, detections: np.ndarray) -> Iterable[dict[str, Any]]:
    return (_example(outcome, outcome.matches.label[each], each) for each in detections)


def _example(outcome: Outcome, label: int, detection: int) -> dict[str, Any]:
    overlaps = outcome.matches.overlaps
    sample = outcome.samples[overlaps.labels.picture[label] if label >= 0 else overlaps.picture[detection]]
    example: dict[str, Any] = {"picture": sample.id}
    if label >= 0:
        box = overlaps.labels.boxes[label]
        example["label"] = {"class": str(overlaps.labels.names[label]), "box": box.round(1).tolist()}
    if detection >= 0:
        example["detection"] = {
            "class": outcome.classes[overlaps.found.labels[detection]],
            "box": overlaps.found.boxes[detection].round(1).tolist(),
            "score": round(float(overlaps.found.scores[detection]), 3),
        }
    if min(label, detection) >= 0:
        example["iou"] = round(float(iou(overlaps.labels.boxes[label], overlaps.found.boxes[detection])), 3)
    return example


def _one_a_picture(examples: Iterable[dict[str, Any]], count: int) -> list[dict[str, Any]]:
    shown: dict[str, dict[str, Any]] = {}
    for example in examples:
        shown.setdefault(example["picture"], example)
        if len(shown) == count:
            break
    return list(shown.values())
