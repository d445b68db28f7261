"""What each model finds on a split, kept on disk so that a resumed run repeats no inference."""

import hashlib
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from compress.data.boxes import Detections
from compress.data.dataset import Dataset, Sample
from compress.lite.runner import LiteDetector
from compress.metrics.scoring import detections
from compress.reports.rows import ModelFile, found_by
from compress.system.files import replacing
from compress.system.progress import bar

_FIELDS = ("boxes", "labels", "scores")
_PART = 100  # pictures in one file, which is the most that a killed run scores again


@dataclass(frozen=True)
class Pictures:
    """A split to run models on."""

    data: Dataset
    name: str
    samples: Sequence[Sample]
    cache: Path | None = None  # A folder for these very pictures and classes. Its files are named by each model's hash.

    def found_by(self, models: Sequence[ModelFile]) -> list[list[Detections]]:
        if self.cache is None:
            return found_by(models, self.data, self.samples)
        digests = [hashlib.sha1(model.content).hexdigest() for model in models]
        loaded = cache(lambda i: LiteDetector(models[i].content, models[i].file))
        found: list[list[Detections]] = [[] for _ in models]
        with bar(f"scoring {self.name}", total=len(self.samples)) as progress:
            for start in range(0, len(self.samples), _PART):
                samples = self.samples[start : start + _PART]
                paths = [self.cache / f"{digest}-{start}-{len(samples)}.npz" for digest in digests]
                for so_far, part in zip(found, self._part(loaded, paths, samples), strict=True):
                    so_far += part
                progress.update(len(samples))
        return found

    def _part(
        self, loaded: Callable[[int], LiteDetector], paths: list[Path], samples: Sequence[Sample]
    ) -> list[list[Detections]]:
        found = {path: kept for path in paths if (kept := _read(path))}
        if new := {path: loaded(i) for i, path in enumerate(paths) if path not in found}:
            for path, each in zip(new, detections(list(new.values()), self.data, samples), strict=True):
                _write(path, each)
                found[path] = each
        return [found[path] for path in paths]


def _write(path: Path, found: Sequence[Detections]) -> None:
    boxes, labels, scores = (np.concatenate([getattr(each, field) for each in found]) for field in _FIELDS)
    with replacing(path) as file:
        np.savez(file, ends=np.cumsum([len(each) for each in found]), boxes=boxes, labels=labels, scores=scores)


def _read(path: Path) -> list[Detections]:
    """Nothing if the file is missing or damaged, and the model is then run again."""
    try:
        with np.load(path) as arrays:
            return list(map(Detections, *(np.split(arrays[field], arrays["ends"][:-1]) for field in _FIELDS)))
    except (FileNotFoundError, EOFError, ValueError, KeyError, zipfile.BadZipFile):
        return []
