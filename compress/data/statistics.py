"""What is in a data set, and what in it would spoil training or its score although every label can be read."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from compress.data.dataset import Dataset, Sample
from compress.data.pictures import fingerprint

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


def concerns(data: Dataset) -> Iterator[str]:
    """A line for each kind of weakness."""
    members = _members(data)
    for (one, ids), (other, others) in combinations(members.items(), 2):
        if shared := sorted(ids & others):
            yield f"Pictures in both {one} and {other}, which flatters the score: {_some(shared)}."
    twins = _twins(data.samples)
    train, val = members.get("train", set()), members.get("val", set())
    if across := [" = ".join(ids) for ids in twins if not train.isdisjoint(ids) and not val.isdisjoint(ids)]:
        yield f"The same picture under two names in train and val, which flatters the score: {_some(across)}."
    if within := [" = ".join(ids) for ids in twins if train.isdisjoint(ids) or val.isdisjoint(ids)]:
        yield f"The same picture under two names: {_some(within)}."
    counts = {name: row["splits"] for name, row in class_counts(data, data.samples).items() if row["kept"]}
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


def _twins(samples: Sequence[Sample]) -> list[list[str]]:
    """The ids of each group of identical files. Only files of one length are read."""
    by_length, by_content = defaultdict(list), defaultdict(list)
    for sample in samples:
        if sample.path.is_file():
            by_length[sample.path.stat().st_size].append(sample)
    for group in by_length.values():
        for sample in group if len(group) > 1 else ():
            by_content[fingerprint(sample.path)].append(sample.id)
    return [ids for ids in by_content.values() if len(ids) > 1]


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8:,} more" if names[8:] else "")
