"""What is in a data set, and what in it would spoil training or its score although every label can be read."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from compress.data.copies import all_links, groups, links
from compress.data.dataset import Dataset, Sample
from compress.data.fingerprints import fingerprints

USUAL_SPLITS = ("train", "val", "test")
_FEW_OBJECTS = 10


def class_counts(data: Dataset, samples: Sequence[Sample]) -> dict[str, dict[str, Any]]:
    """For each name in the labels, the set's classes first: its objects, the pictures that have it, and by split."""
    objects = Counter(label.name for sample in samples for label in sample.labels)
    difficult = Counter(label.name for sample in samples for label in sample.labels if label.difficult)
    pictures = Counter(name for sample in samples for name in {label.name for label in sample.labels})
    by_split = {
        split: Counter(label.name for sample in samples if sample.id in ids for label in sample.labels)
        for split, ids in _members(data).items()
    }
    return {
        name: {
            "kept": name in data.classes,
            "objects": objects[name],
            "difficult": difficult[name],
            "pictures": pictures[name],
            "splits": {split: counts[name] for split, counts in by_split.items()},
        }
        for name in sorted({*objects, *data.classes}, key=lambda name: (name not in data.classes, -objects[name], name))
    }


def objects_per_picture(samples: Sequence[Sample], classes: Sequence[str]) -> list[int]:
    """How many pictures have no object of `classes`, how many have one, and so on."""
    kept = set(classes)
    counts = [sum(label.name in kept for label in sample.labels) for sample in samples]
    return np.bincount(np.array(counts, int), minlength=1).tolist()


def concerns(data: Dataset, compare_pixels: bool = True) -> Iterator[str]:
    """A line for each kind of weakness."""
    members = _members(data)
    for (one, ids), (other, others) in combinations(members.items(), 2):
        if shared := sorted(ids & others):
            yield f"Pictures in both {one} and {other}: {_some(shared)}."
    if data.drawn and not (data.splits["train"] and data.splits["val"]):
        yield "Too few distinct pictures for both train and val, so a run will ask for more."
    if compare_pixels:
        yield from _copies(data, members.get("train", set()), members.get("val", set()))
    counts = {
        name: row["splits"] for name, row in class_counts(data, data.samples).items() if row["kept"] and row["objects"]
    }
    if unused := [name for name in data.classes if name not in counts]:
        yield f"Classes with no object at all: {_some(unused)}."
    if rare := [name for name, splits in counts.items() if splits.get("train", 0) < _FEW_OBJECTS]:
        yield f"Classes with under {_FEW_OBJECTS} objects in train, too few to learn from: {_some(rare)}."
    if unscored := [name for name, splits in counts.items() if not splits.get("val")]:
        yield f"Classes with no object in val, which cannot be scored: {_some(unscored)}."


def _members(data: Dataset) -> dict[str, set[str]]:
    members: dict[str, set[str]] = {}
    for name in USUAL_SPLITS:
        if (ids := set(data.splits.get(name, ()))) and ids not in members.values():  # test may stand for val
            members[name] = ids
    return members


def _copies(data: Dataset, train: set[str], val: set[str]) -> Iterator[str]:
    prints = fingerprints(data.samples, strict=False)
    pairs = links(prints, 0) if data.is_kitti else all_links(data.samples, prints)
    members = defaultdict(list)
    for sample, group in zip(data.samples, groups(len(prints), pairs).tolist(), strict=True):
        members[group].append(sample.id)
    across, within = list[str](), list[str]()
    for ids in (ids for ids in members.values() if ids[1:]):
        line = " = ".join(ids[:3]) + (f" and {len(ids) - 3:,} more" if ids[3:] else "")
        (within if train.isdisjoint(ids) or val.isdisjoint(ids) else across).append(line)
    if across:
        yield f"Copies in both train and val, which are left out of the score: {_some(across)}."
    if within:
        yield f"Copies of one picture, or neighbouring frames: {_some(within)}."


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8:,} more" if names[8:] else "")
