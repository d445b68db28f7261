"""Choosing each model's score threshold, on pictures that are not scored."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from compress.lite.metadata import with_threshold
from compress.metrics.matches import best_threshold, match_detections
from compress.metrics.overlaps import labels_of, overlaps_of
from compress.reports.detections import Pictures
from compress.reports.rows import ModelFile
from compress.system.names import printable

THRESHOLD_PICTURES = 300


def tuned(models: Sequence[ModelFile], tune: Pictures) -> list[ModelFile]:
    """Each with the threshold of the best F1 on `tune`, or as it was if it finds nothing there. No file changes."""
    if not (models and tune.samples):
        return list(models)
    tune = replace(tune, samples=tune.samples[:THRESHOLD_PICTURES])
    labels, source = labels_of(tune.samples), {"split": printable(Path(tune.name).name), "images": len(tune.samples)}
    best = [best_threshold(match_detections(tune.data, overlaps_of(labels, found))) for found in tune.found_by(models)]
    return [
        model if threshold is None else replace(model, threshold=threshold, threshold_from=source)
        for model, threshold in zip(models, best, strict=True)
    ]


def with_thresholds(models: Sequence[ModelFile], tune: Pictures) -> list[ModelFile]:
    """`tuned`, with each threshold written into its file. These are the files to measure and to ship."""
    return [
        model if model.threshold is None else replace(model, content=with_threshold(model.content, model.threshold))
        for model in tuned(models, tune)
    ]
