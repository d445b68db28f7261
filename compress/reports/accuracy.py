"""Everything that a report says of accuracy: scores, intervals, thresholds and errors."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from compress.data.dataset import Dataset, Sample
from compress.data.splits import shuffled
from compress.metrics.bootstrap import map_differences
from compress.metrics.error_kinds import Outcome, error_kinds, lost_objects, unlabelled
from compress.metrics.matches import best_threshold, match_detections
from compress.metrics.overlaps import labels_of, overlaps_of
from compress.metrics.scoring import score
from compress.reports.detections import Pictures
from compress.reports.rows import ModelFile
from compress.reports.tables import Row

_UNTUNED_THRESHOLD = 0.5  # Errors must be counted somewhere. It is never given as the row's `threshold`.
_THRESHOLD_PICTURES = 300


def assess(models: Sequence[ModelFile], chosen: str | None, scored: Pictures, tune: Pictures) -> list[Row]:
    """Each row's accuracy keys. Only the thresholds are chosen, and they come from `tune`."""
    data, labels = scored.data, labels_of(scored.samples)
    found = dict(zip((model.name for model in models), scored.found_by(models), strict=True))
    rows = {name: score(data, scored.samples, each) for name, each in found.items()}
    if "float" in rows and (others := [name for name in rows if name != "float"]):
        base, *rest = (overlaps_of(labels, found[name]) for name in ("float", *others))
        for name, difference in zip(others, map_differences(data, base, rest), strict=True):
            rows[name]["map_difference"] = difference._asdict()

    examined, outcomes = [model for model in models if model.name in ("float", chosen)], {}
    for model, tuned in zip(examined, _thresholds(examined, tune), strict=True):
        matches, threshold = match_detections(data, overlaps_of(labels, found[model.name])), tuned.get("threshold")
        outcome = Outcome(scored.samples, data.classes, matches, _UNTUNED_THRESHOLD if threshold is None else threshold)
        outcomes[model.name] = outcome
        rows[model.name] |= tuned | {"errors": error_kinds(outcome)}
    if chosen and len(outcomes) == 2:
        rows[chosen]["lost"] = lost_objects(outcomes["float"], outcomes[chosen])
    if outcomes:
        best = "float" if "float" in outcomes else examined[0].name
        rows[best]["unlabelled"] = unlabelled(outcomes[best])
    return list(rows.values())


def assess_split(
    models: Sequence[ModelFile], chosen: str | None, data: Dataset, split: str, samples: Sequence[Sample]
) -> list[Row]:
    """`assess` outside a run. It tunes on unscored pictures of the split `tune`, or failing that of `train`."""
    scored, tune = {sample.id for sample in samples}, Pictures(data, "", ())
    for name in ("train", "tune"):
        spare = set(data.splits.get(name, ())) - scored
        if kept := shuffled([sample for sample in data.samples if sample.id in spare]):
            tune = Pictures(data, name, kept)
    return assess(models, chosen, Pictures(data, split, samples), tune)


def _thresholds(models: Sequence[ModelFile], tune: Pictures) -> list[Row]:
    if not (models and tune.samples):
        return [{} for _ in models]
    tune = replace(tune, samples=tune.samples[:_THRESHOLD_PICTURES])
    labels, source = labels_of(tune.samples), {"split": Path(tune.name).name, "images": len(tune.samples)}
    best = [best_threshold(match_detections(tune.data, overlaps_of(labels, found))) for found in tune.found_by(models)]
    return [{} if threshold is None else {"threshold": threshold, "threshold_from": source} for threshold in best]
