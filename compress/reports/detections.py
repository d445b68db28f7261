"""What each model finds on a split. No model is run twice on one picture, as long as the cache has room."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from compress.data.boxes import Detections
from compress.data.dataset import Dataset, Sample
from compress.data.pictures import read_picture
from compress.lite.interface import interface_of
from compress.lite.runner import LiteDetector, cores
from compress.metrics.scoring import class_map, detect_all
from compress.reports.detection_cache import DetectionCache, model_key, picture_key
from compress.reports.rows import ModelFile, data_summary
from compress.reports.tables import Row
from compress.system.progress import bar


@dataclass(frozen=True)
class Pictures:
    """A split to run models on."""

    data: Dataset
    name: str
    samples: Sequence[Sample]
    cache: Path | None = None  # the folder that keeps detections, if not the user's cache
    left_out: int = 0  # of the split's pictures, as a model was trained on them or on copies
    notes: tuple[str, ...] = ()
    original: ModelFile | None = None  # another tool's file, which agreement is with

    def summary(self) -> Row:
        """A report's `data`."""
        return data_summary(self.data, self.name, self.samples) | {"left_out": self.left_out}

    def found_by(self, models: Sequence[ModelFile]) -> list[list[Detections]]:
        """For each model, what it finds in each sample, labelled with the data set's classes."""
        maps = [class_map(interface_of(each.content, each.file, each.hints).labels, self.data) for each in models]
        found = zip(self.as_found_by(models), maps, strict=True)
        return [[each.relabelled(mapped) for each in pictures] for pictures, mapped in found]

    def as_found_by(self, models: Sequence[ModelFile]) -> list[list[Detections]]:
        """The same with each model's own classes."""
        keys = list(map(model_key, models))
        detectors = {key: model.detector() for key, model in zip(keys, models, strict=True)}
        pictures = list(bar(f"scoring {Path(self.name).name}", self._found(detectors), len(self.samples)))
        return [[found[key] for found in pictures] for key in keys]

    def _found(self, detectors: dict[str, LiteDetector]) -> Iterator[dict[str, Detections]]:
        """For each sample, by model. A picture is decoded once for all models, and each core takes one."""

        def look_at(sample: Sample) -> dict[str, Detections]:
            picture = picture_key(sample.path)
            found = cache.get(picture)
            if missing := [key for key in detectors if key not in found]:
                new = detect_all([detectors[key] for key in missing], read_picture(sample.path))
                found |= cache.put(picture, dict(zip(missing, new, strict=True)))
            return found

        with DetectionCache(list(detectors), self.cache) as cache, ThreadPoolExecutor(cores()) as pool:
            yield from pool.map(look_at, self.samples)
