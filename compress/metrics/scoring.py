"""Running detectors over pictures, and scoring what they find by the data set's own rules."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import numpy as np
from PIL import Image

from compress.data.boxes import Detections
from compress.data.dataset import Dataset, Sample, class_index
from compress.errors import InputError
from compress.lite.runner import LiteDetector
from compress.metrics.coco import coco_ap
from compress.metrics.kitti import kitti_ap
from compress.metrics.matches import match_detections
from compress.metrics.overlaps import labels_of, overlaps_of
from compress.metrics.voc import voc_ap


def detect_all(models: Sequence[LiteDetector], picture: Image.Image) -> list[Detections]:
    """Each model's detections, in the picture's pixels. Models that frame it alike share the resizing."""
    inputs = {framing: framing.pixels(picture) for framing in {model.framing for model in models}}
    return [model.framing.in_picture(model.detect(inputs[model.framing]), picture.size) for model in models]


def class_map(model_classes: Sequence[str], data: Dataset) -> np.ndarray:
    """For each of a model's classes, the data set's of that name, or -1. Letter case counts only where it must."""
    mapped = np.full(len(model_classes), -1)
    for own, name in enumerate(model_classes):
        index = class_index(data.classes, name)
        if index is not None and (data.classes[index] == name or data.classes[index] not in model_classes):
            mapped[own] = index
    if (mapped < 0).all():
        raise InputError(
            f"{data.root} has the classes {', '.join(data.classes[:8])}, but the model finds "
            f"{', '.join(model_classes[:8])}. Give data with the model's classes."
        )
    return mapped


def score(data: Dataset, samples: Sequence[Sample], found: Sequence[Detections]) -> dict[str, Any]:
    """The accuracy keys of a report's row, in percent."""
    if data.metric == "kitti_ap11":
        at_11, at_40 = kitti_ap(samples, found, data.classes)
        return {"map": _mean(at_11), "ap": at_11, "map_40": _mean(at_40), "ap_40": at_40}
    matches = match_detections(data, overlaps_of(labels_of(samples), found))
    if not matches.counts.any():
        raise InputError(
            f"{data.root}: the {len(samples):,} pictures to score hold no {', '.join(data.classes[:8])}. "
            "Give a --split and a --tune_split that have objects, or other --classes."
        )
    at_all, at_tenths = voc_ap(matches)
    return {
        "map": fmean(at_all.values()),
        "ap": {data.classes[kind]: ap for kind, ap in at_all.items()},
        "map_11": fmean(at_tenths.values()),
        "map_coco": fmean(coco_ap(matches).values()),
    }


def fine_map(scores: dict[str, Any]) -> float:
    """The mAP to compare and choose by: KITTI's 11-point figure jumps by a point when a recall crosses a tenth."""
    return scores.get("map_40", scores["map"])


def _mean(ap: dict[str, dict[str, float]]) -> float:
    return float(np.mean([value for cells in ap.values() for value in cells.values()]))
