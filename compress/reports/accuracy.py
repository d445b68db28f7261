"""Everything that a report says of accuracy: scores, intervals and errors."""

from collections.abc import Sequence

from compress.metrics.bootstrap import map_differences
from compress.metrics.error_kinds import Outcome, error_kinds, lost_objects, unlabelled
from compress.metrics.matches import match_detections
from compress.metrics.overlaps import labels_of, overlaps_of
from compress.metrics.scoring import score
from compress.reports.detections import Pictures
from compress.reports.rows import ModelFile
from compress.reports.tables import Row, baseline_among
from compress.system.progress import doing

_UNTUNED_THRESHOLD = 0.5  # Errors must be counted somewhere. It is never given as the row's `threshold`.


def assess(models: Sequence[ModelFile], chosen: str | None, scored: Pictures) -> list[Row]:
    """Each model's accuracy keys. Nothing is chosen here: errors are counted at the thresholds that the models have."""
    found = dict(zip((model.name for model in models), scored.found_by(models), strict=True))
    data, labels, baseline = scored.data, labels_of(scored.samples), baseline_among(found)
    with doing("working out the figures"):
        rows = {model.name: score(data, scored.samples, found[model.name]) | _threshold(model) for model in models}
        if baseline and (others := [name for name in rows if name != baseline]):
            base, *rest = (overlaps_of(labels, found[name]) for name in (baseline, *others))
            for name, difference in zip(others, map_differences(data, base, rest), strict=True):
                rows[name]["map_difference"] = difference._asdict()

        outcomes = {}
        for name in filter(None, dict.fromkeys((baseline, chosen if chosen in rows else None))):
            matches = match_detections(data, overlaps_of(labels, found[name]))
            threshold = rows[name].get("threshold", _UNTUNED_THRESHOLD)
            outcomes[name] = Outcome(scored.samples, data.classes, matches, threshold)
            rows[name]["errors"] = error_kinds(outcomes[name])
        if baseline and chosen and len(outcomes) == 2:
            rows[chosen]["lost"] = lost_objects(outcomes[baseline], outcomes[chosen])
        if best := next(iter(outcomes), None):
            rows[best]["unlabelled"] = unlabelled(outcomes[best])
    return list(rows.values())


def _threshold(model: ModelFile) -> Row:
    known = {"threshold": model.threshold, "threshold_from": model.threshold_from}
    return {key: value for key, value in known.items() if value is not None}
