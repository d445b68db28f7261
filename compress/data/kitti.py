"""KITTI's label and result files, and those that NVIDIA TAO and CVAT write in the same form."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from compress.data.boxes import Detections
from compress.data.dataset import DONT_CARE, Label, Sample, class_index
from compress.data.lines import Line, is_number, lines_of, numbers
from compress.data.listing import Listing, folder_of
from compress.data.reading import Reading
from compress.errors import InputError

CLASSES = ("Car", "Pedestrian", "Cyclist")
_NAMES = {name.lower(): name for name in (*CLASSES, "Van", "Truck", "Person_sitting", "Tram", "Misc", DONT_CARE)}


class _Object(NamedTuple):
    label: Label
    solid: bool  # It has a height in metres. Tools that label in 2D write 0 or -1 there.
    score: float | None


def read(listing: Listing, files: Sequence[str]) -> Reading:
    reading, kinds = Reading(listing, "kitti", files), set[tuple[str, bool, bool]]()

    def read_file(file: str) -> None:
        objects = reading.each(lines_of(listing.root / file), _object)
        kinds.update((label.name, solid, score is None) for label, solid, score in objects)
        reading.add(file, [each.label for each in objects])

    reading.each(files, read_file)
    reading.real_kitti = _is_real(kinds, files)
    if reading.real_kitti and any(name != _NAMES[name.lower()] for name, _, _ in kinds):
        reading.entries = [
            entry._replace(labels=[replace(label, name=_NAMES[label.name.lower()]) for label in entry.labels])
            for entry in reading.entries
        ]
    return reading


def read_results(folder: Path, samples: Sequence[Sample], classes: Sequence[str]) -> list[Detections]:
    """A detector's result files, one for each sample: label lines with a score at the end."""
    found, index = [], cache(partial(class_index, classes))
    for sample in samples:
        path = folder / f"{sample.id}.txt"
        rows = [each for each in map(_object, lines_of(path)) if index(each.label.name) is not None]
        if any(each.score is None for each in rows):
            raise InputError(f"{path}: a line has no score, which is the 16th field. Are these labels, not results?")
        scores = np.array([each.score for each in rows], float)
        boxes = np.array([each.label.box for each in rows]).reshape(-1, 4)
        labels = np.array([index(each.label.name) for each in rows], int)
        found.append(Detections(boxes, labels, scores)[np.argsort(-scores, kind="stable")])
    return found


def _is_real(kinds: set[tuple[str, bool, bool]], files: Sequence[str]) -> bool:
    """Whether these are labels of KITTI itself, with its marks of occlusion and truncation to score by."""
    names = {_NAMES.get(name.lower()) for name, _, _ in kinds}
    if None in names or names.isdisjoint(CLASSES):
        return False
    as_published = folder_of(files[0]).endswith("training/label_2") and all(unscored for _, _, unscored in kinds)
    return any(solid for _, solid, _ in kinds) or (as_published and names.issuperset(CLASSES))


def _object(line: Line) -> _Object:
    where, fields = line
    words = 1  # CVAT leaves the spaces in a class's name.
    while len(fields) - words > 14 and not is_number(fields[words]):
        words += 1
    if len(fields) - words not in (14, 15):
        fix = "Is this a YOLO label?" if len(fields) == 5 else "Mend or remove the line."
        raise InputError(f"{where}: {len(fields)} fields, but a KITTI label has 15. {fix}")
    values = numbers(fields[words:], where)
    box = (values[3], values[4], values[5], values[6])
    label = Label(" ".join(fields[:words]), box, False, int(values[1]), values[0])
    return _Object(label, values[7] > 0, values[14] if len(values) > 14 else None)
