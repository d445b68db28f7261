"""A set's splits: those that it states, and those drawn for it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np

from compress.data.dataset import Dataset, Sample
from compress.data.draw import draw
from compress.data.listing import bare, folded, folder_of, split_named, split_of, stem_of
from compress.data.reading import Reading
from compress.errors import InputError
from compress.system.files import read_text

_MAX_LIST_BYTES = 200_000_000
_KITTI_TUNE = 1000
_VAL_SHARE = 0.2
_LIST_FOLDER = re.compile(r"(^|/)imagesets(/main)?$")
_CLASS_LIST_LINE = re.compile(r"\S+\s+(-1|0|1)")  # VOC's aeroplane_train.txt marks each picture in or out of a class.


def read_ids(path: Path) -> tuple[str, ...]:
    lines = (line.strip(' \t",;\xa0') for line in read_text(path, _MAX_LIST_BYTES).splitlines())
    return tuple(dict.fromkeys(line for line in lines if line and not line.startswith("# ")))


def shuffled(samples: Sequence[Sample]) -> list[Sample]:
    """The same seeded order every time."""
    return [samples[i] for i in np.random.default_rng(0).permutation(len(samples))]


def stated_splits(reading: Reading, samples: dict[str, Sample]) -> dict[str, tuple[str, ...]]:
    """The splits that the labels declare, or else that list files give, or else that folders are named for.

    `samples` are by their pictures' paths.
    """
    ids, splits = _Ids(samples.values()), {}
    for name, lines in (reading.splits or _lists(reading)).items():
        if listed := ids.of(samples[line].id if line in samples else line for line in lines):
            splits[name] = listed
    taken, by_folder = {each for listed in splits.values() for each in listed}, defaultdict(list)
    for picture, sample in samples.items():
        if sample.id not in taken and (split := split_of(folder_of(picture))) and split not in splits:
            by_folder[split].append(sample.id)
    if not splits and list(by_folder) == ["train"] and len(by_folder["train"]) < len(samples):
        return {}  # Folders by subject, one of them of trains.
    return splits | {name: tuple(listed) for name, listed in by_folder.items()}


def with_splits(data: Dataset) -> Dataset:
    """The set with a `train` and a `val`, made of its own splits where they serve and else drawn."""
    if data.drawn:
        return data
    splits, notes = dict(data.splits), []
    val, every = splits.get("val") or splits.get("test", ()), [sample.id for sample in data.samples]
    held = {*val, *splits.get("test", ())}
    train = splits.get("train") or tuple(each for each in splits.get("trainval", every) if each not in held)
    if train and val and set(train) != set(val):
        if "val" not in splits:
            notes.append("The set has no val split, so its test split stands for val.")
        data = replace(data, splits=splits | {"train": train, "val": val})
    elif not train and "val" in splits and set(val) != held:
        notes.append("The set has no train split, so its val split is trained on and its test split stands for val.")
        data = replace(data, splits=splits | {"train": val, "val": splits["test"]})
    else:
        data = with_drawn_splits(replace(data, drawn=train or val), {})
    if unused := sorted(set(every).difference(data.drawn, *data.splits.values())):
        notes.append(f"Pictures in no split, unused: {len(unused):,} (first: {unused[0]}).")
    return replace(data, mended=(*data.mended, *notes))


def with_drawn_splits(data: Dataset, fixed: Mapping[str, bool]) -> Dataset:
    """With `data.drawn` parted into `train` and `val`. `fixed` says of some ids whether they are in `val`."""
    pool = set(data.drawn)
    samples, notes = [sample for sample in data.samples if sample.id in pool], []
    if data.is_kitti:
        splits = _halves(samples)
    else:
        train, val, borrowed = draw(data, samples, _VAL_SHARE, "val", fixed)
        splits = {"train": tuple(each.id for each in train), "val": tuple(each.id for each in val)}
        if count := len(samples) - len(train) - len(val):
            notes.append(f"Pictures left out, so that no copies are parted between train and val: {count:,}.")
        if borrowed:
            notes.append("The set is so small that pictures were moved to fill a split. They go back as it grows.")
    note = (
        f"The set has no separate train and val splits, so {len(splits['train']):,} and {len(splits['val']):,} "
        "pictures were drawn, the same every time. --split=all scores every picture."
    )
    return replace(data, splits={**data.splits, **splits}, mended=(*data.mended, note, *notes))


def select(data: Dataset, split: str) -> tuple[Sample, ...]:
    """The samples of a named split, of a file of image ids, or `all`."""
    if split in data.splits:
        ids = data.splits[split]
    elif Path(split).is_file():
        ids = _Ids(data.samples).of(read_ids(Path(split)))
    elif split.isalnum() and (usual := split_named(split)) in data.splits:
        ids = data.splits[str(usual)]
    elif split == "all":
        return data.samples
    else:
        raise InputError(f"{data.root} has no split {split!r}. Name one of {', '.join(data.splits)}, or a file of ids.")
    by_id = {sample.id: sample for sample in data.samples}
    if unknown := [name for name in ids if name not in by_id]:
        more = f" (nor for {len(unknown) - 1:,} more)" if unknown[1:] else ""
        raise InputError(
            f"split {split}: {data.root} has no one picture for {unknown[0]!r}{more}. Add it, or take it off the list."
        )
    if not ids and data.drawn:
        raise InputError(
            f"{data.root}: none of its pictures is left for {split}, as they are too few or all copies of each other. "
            "Add other pictures. evaluate scores these with --split=all."
        )
    if not ids:
        raise InputError(f"split {split} of {data.root} is empty. Name another, or add pictures.")
    return tuple(by_id[name] for name in ids)


def _halves(samples: Sequence[Sample]) -> dict[str, tuple[str, ...]]:
    """KITTI's halves, as in the SqueezeDet paper, with `val` parted again if it is large."""
    ids = tuple(sample.id for sample in shuffled(samples))
    cut = len(ids) // 2
    splits = {"train": ids[:cut], "val": ids[cut:]}
    if len(ids) - cut >= 2 * _KITTI_TUNE:
        splits |= {"tune": ids[cut : cut + _KITTI_TUNE], "holdout": ids[cut + _KITTI_TUNE :]}
    return splits


def _lists(reading: Reading) -> dict[str, list[str]]:
    """Any list in ImageSets or ImageSets/Main, and elsewhere those named as a split, such as darknet's train.txt."""
    listing, lists = reading.listing, dict[str, list[str]]()

    def read_list(file: str) -> None:
        folder, stem = folder_of(file).lower(), stem_of(file)
        usual = split_named(stem) if stem.isalnum() else None
        if _LIST_FOLDER.search(folder) or (usual and "imagesets" not in folder):
            lines = read_ids(listing.root / file)
            if usual or not all(map(_CLASS_LIST_LINE.fullmatch, lines)):
                lists.setdefault(usual or stem, []).extend(lines)

    sources = {entry.source for entry in reading.entries}
    reading.each([file for file in listing.files(".txt") if file not in sources], read_list)
    return lists


class _Ids:
    """Turns the lines of a list into ids. A line is an id, or a picture's name or path on any machine."""

    def __init__(self, samples: Iterable[Sample]) -> None:
        self._paths = {sample.id: sample.path for sample in samples}

    def of(self, lines: Iterable[str]) -> tuple[str, ...]:
        """A line that fits no one picture stays as it is, and is refused when its split is used."""
        return tuple(dict.fromkeys(line if line in self._paths else self._nearest(line) for line in lines))

    @cached_property
    def _by_ending(self) -> dict[tuple[str, ...], list[str]]:
        index = defaultdict(list)
        for name, path in self._paths.items():
            for ending in _endings(path.as_posix()):
                index[ending].append(name)
        return index

    def _nearest(self, line: str) -> str:
        fits = next(filter(None, map(self._by_ending.get, _endings(line.replace("\\", "/")))), [])
        return fits[0] if len(fits) == 1 else line


def _endings(path: str) -> list[tuple[str, ...]]:
    """Longest first."""
    parts = (*folded(folder_of(path)).split("/")[-3:], bare(path))
    return [parts[start:] for start in range(len(parts))]
