"""Why a run's model is not yet one to ship, and what to do about it."""

import math
from collections.abc import Sequence

import numpy as np

from compress.reports.document import with_advice
from compress.reports.tables import ACCURACIES, Row, accuracy_key, baseline_of, named
from compress.stages.settings import Settings
from compress.training.store import Course

POOR = 30.0  # mAP, below which most objects are missed, or most boxes are wrong
# A falling rate lifts every curve at its end, so only a rise of this much, over this share of the steps, counts.
CLIMB_POINTS, CLIMB_SHARE, LAST_STEPS = 3.0, 0.1, 0.4
MORE_TIME = 3
# Of the uncompressed model's score. Agreement also counts changes of doubtful answers, so it may fall further.
LEAST_KEPT = {"map": 0.9, "top1": 0.9, "agreement": 0.8}


def advised(report: Row, course: Course | None, settings: Settings) -> Row:
    """With advice, unless the model is fit to ship. `course` is the float model's training, if this run did that."""
    chosen, full = named(report["models"], report["chosen"]), baseline_of(report["models"])
    score, full_score = (row.get("map") if row else None for row in (chosen, full))
    poor = score is not None and score < POOR
    spoilt = score is not None and full_score is not None and _has_lost_much("map", score, full_score, settings)
    reasons = [f"it scores only {score:.1f} mAP"] if poor or spoilt else []
    if rise := course and _rise(course.map):
        reasons.append(f"it was still learning, from {rise[0]:.1f} to {rise[1]:.1f} mAP on the tuning pictures")
    if not reasons:
        return report
    why = f"Do not ship this yet: {', and '.join(reasons)}."
    loosen = f"Uncompressed it scores {full_score or 0:.1f}. Allow a larger or slower model."
    if not rise and (full_score or 0) >= POOR:
        return with_advice(report, [why, loosen])
    if not course:
        return with_advice(report, [why, "Check that it is for pictures like these, or add train to --stages."])
    minutes = math.ceil(MORE_TIME * max(course.seconds / 60, 0 if settings.steps else settings.minutes))
    lines = [why, f"Run the same command with --minutes={minutes}: it goes on from these weights."]
    lines += [loosen] * (spoilt and not poor)
    lines += ["If that does not help, add pictures, and check the labels with squeezedet inspect."] * poor
    return with_advice(report, lines) | {"more_minutes": minutes}


def advised_drop_in(report: Row, settings: Settings) -> Row:
    """With advice if it has lost much of what the original knew."""
    chosen, original = named(report["models"], report["chosen"]), baseline_of(report["models"])
    assert chosen and original
    key = accuracy_key(chosen)
    score, full = chosen[key], original[key]
    if not _has_lost_much(key, score, full, settings):
        return report
    why = f"its {ACCURACIES[key]} is {score:.1f}, and the original's {full:.1f}"
    why = f"its agreement with the original is only {score:.1f}%" if key == "agreement" else why
    lines = [f"Do not ship this yet: {why}.", "Allow a larger or slower model, or give --max_drop in place of a size."]
    return with_advice(report, lines)


def _has_lost_much(key: str, score: float, full: float, settings: Settings) -> bool:
    """And more than `--max_drop` allows."""
    return score < min(LEAST_KEPT[key] * full, full - (settings.budget.max_drop or 0))


def _rise(curve: Sequence[tuple[int, float]]) -> tuple[float, float] | None:
    """From the best before the last steps to the end, if that is far."""
    if len(curve) < 2 or curve[-1][1] > 100 - CLIMB_POINTS:  # There is no room left to climb.
        return None
    steps, scores = np.array(curve).T
    since = (1 - LAST_STEPS) * steps[-1]
    before = max([np.interp(since, [0, *steps], [0, *scores]), *scores[steps <= since]])
    return (before, scores[-1]) if scores[-1] - before > max(CLIMB_POINTS, CLIMB_SHARE * scores[-1]) else None
