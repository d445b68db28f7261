"""KITTI's label and result files."""

import math
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from compress.boxes import Detections
from compress.data.dataset import DONT_CARE, Dataset, Label, Sample
from compress.data.pictures import SUFFIXES
from compress.data.splits import read_ids
from compress.errors import InputError
from compress.files import read_text

CLASSES = ("Car", "Pedestrian", "Cyclist")
_NAMES = {name.lower(): name for name in (*CLASSES, "Van", "Truck", "Person_sitting", "Tram", "Misc", DONT_CARE)}
_MAX_FILE_BYTES = 10_000_000


def read(root: Path) -> Dataset:
    pictures, labels = root / "training" / "image_2", root / "training" / "label_2"
    samples = tuple(
        Sample(path.stem, path, tuple(label for label, _ in _lines(labels / f"{path.stem}.txt")))
        for path in sorted(pictures.iterdir())
        if path.suffix.lower() in SUFFIXES
    )
    splits = {path.stem: read_ids(path) for path in sorted((root / "ImageSets").glob("*.txt"))}
    return Dataset(root, "kitti", "kitti_ap11", CLASSES, samples, splits)


def read_results(folder: Path, samples: Sequence[Sample], classes: Sequence[str]) -> list[Detections]:
    """A detector's result files, one for each sample: label lines with a score at the end."""
    found = []
    for sample in samples:
        path = folder / f"{sample.id}.txt"
        rows = [(label, score) for label, score in _lines(path) if label.name in classes]
        if any(score is None for _, score in rows):
            raise InputError(f"{path}: a line has no score, which is the 16th field. Are these labels, not results?")
        scores = np.array([score for _, score in rows], float)
        boxes = np.array([label.box for label, _ in rows]).reshape(-1, 4)
        labels = np.array([classes.index(label.name) for label, _ in rows], int)
        found.append(Detections(boxes, labels, scores)[np.argsort(-scores, kind="stable")])
    return found


def _lines(path: Path) -> Iterator[tuple[Label, float | None]]:
    for number, line in enumerate(read_text(path, _MAX_FILE_BYTES).splitlines(), 1):
        if not (fields := line.split()):
            continue
        where = f"{path} line {number}"
        if len(fields) not in (15, 16):
            raise InputError(f"{where}: {len(fields)} fields, but a KITTI label has 15. Mend or remove the line.")
        try:
            values = [float(field) for field in fields[1:]]
        except ValueError as error:
            raise InputError(f"{where}: {error}. Every field after the class must be a number.") from None
        if not all(map(math.isfinite, values)):
            raise InputError(f"{where}: a field is not a finite number. Mend or remove the line.")
        name = _NAMES.get(fields[0].lower(), fields[0])
        box = (values[3], values[4], values[5], values[6])
        yield Label(name, box, False, int(values[1]), values[0]), values[14] if len(values) > 14 else None
