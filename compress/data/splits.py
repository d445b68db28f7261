"""Which pictures are trained on, tuned on and scored."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from compress.data.dataset import Dataset, Sample
from compress.errors import InputError
from compress.files import read_text


def read_ids(path: Path) -> tuple[str, ...]:
    return tuple(dict.fromkeys(line.strip() for line in read_text(path).splitlines() if line.strip()))


def shuffled(samples: Sequence[Sample]) -> list[Sample]:
    """The same seeded order every time."""
    return [samples[i] for i in np.random.default_rng(0).permutation(len(samples))]


def with_splits(data: Dataset) -> Dataset:
    """Adds a seeded `train` and `val` to a set with no splits: halves for KITTI, as in the paper, or else 80:20."""
    if data.splits:
        return data
    ids = tuple(sample.id for sample in shuffled(data.samples))
    cut = len(ids) // 2 if data.metric == "kitti_ap11" else len(ids) * 4 // 5
    return replace(data, splits={"train": ids[:cut], "val": ids[cut:]})


def select(data: Dataset, split: str) -> tuple[Sample, ...]:
    """The samples of a named split, or of a file of image ids."""
    if split in data.splits:
        ids = data.splits[split]
    elif Path(split).is_file():
        ids = read_ids(Path(split))
    else:
        raise InputError(f"{data.root} has no split {split!r}. Name one of {', '.join(data.splits)}, or a file of ids.")
    by_id = {sample.id: sample for sample in data.samples}
    if unknown := [name for name in ids if name not in by_id]:
        raise InputError(f"split {split}: {data.root} has no picture {unknown[0]!r}. Add it, or take it off the list.")
    if not ids:
        raise InputError(f"split {split} of {data.root} is empty. Name another, or add pictures.")
    return tuple(by_id[name] for name in ids)
