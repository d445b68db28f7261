"""Accuracy on pictures that have gone bad, each way at five strengths (after Hendrycks and Dietterich 2019)."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from PIL import Image

from compress.data import corruptions
from compress.data.boxes import Detections
from compress.data.dataset import Dataset, Sample
from compress.data.pictures import read_picture
from compress.lite.runner import LiteDetector, cores
from compress.metrics.scoring import class_map, detect_all, score
from compress.system.progress import bar


class Corruption(NamedTuple):
    apply: Callable[[Image.Image, float], Image.Image]
    amounts: tuple[float, ...]  # at strengths 1 to 5
    unit: str


CORRUPTIONS = {
    "brightness": Corruption(corruptions.brightness, (0.7, 0.5, 0.35, 0.2, 0.1), "× brightness"),
    "blur": Corruption(corruptions.blur, (0.5, 1, 2, 3, 5), "px sigma"),
    "contrast": Corruption(corruptions.contrast, (0.7, 0.5, 0.35, 0.2, 0.1), "× contrast"),
    "colour": Corruption(corruptions.colour, (0.8, 0.6, 0.4, 0.2, 0), "× saturation"),
    "resolution": Corruption(corruptions.resolution, (0.75, 0.5, 0.35, 0.25, 0.15), "× pixels a side"),
}


class Change(NamedTuple):
    kind: str
    strength: int  # 1 to 5

    @property
    def amount(self) -> float:
        return CORRUPTIONS[self.kind].amounts[self.strength - 1]

    def apply(self, picture: Image.Image) -> Image.Image:
        return CORRUPTIONS[self.kind].apply(picture, self.amount)


def scores_under(
    changes: Sequence[Change],
    models: Sequence[LiteDetector],
    data: Dataset,
    samples: Sequence[Sample],
) -> list[list[dict[str, Any]]]:
    """For each model, its scores on the pictures as they are and then under each change.

    A picture is decoded once, and changed once for all models.
    """
    maps = [class_map(model.classes, data) for model in models]

    def detect(sample: Sample) -> list[list[Detections]]:
        picture = read_picture(sample.path)
        return [detect_all(models, picture), *(detect_all(models, change.apply(picture)) for change in changes)]

    with ThreadPoolExecutor(cores()) as pool:
        versions = list(zip(*bar("scoring", pool.map(detect, samples), len(samples)), strict=True))
    return [
        [score(data, samples, [found[i].relabelled(mapped) for found in version]) for version in versions]
        for i, mapped in enumerate(bar("working out the figures", maps))
    ]
