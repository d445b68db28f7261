"""Which pictures are trained on, tuned on and scored, so that no choice or score rests on a trained-on picture."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np

from compress.data.copies import NEAR, SAME, copies_among, next_frames
from compress.data.dataset import Dataset, Sample
from compress.data.draw import draw
from compress.data.fingerprints import fingerprints
from compress.data.listing import bare
from compress.data.seen import Seen, unseen, without_copies
from compress.data.splits import select, shuffled, with_drawn_splits
from compress.errors import InputError

Samples = tuple[Sample, ...]
_NOTHING = Seen()
_TUNE_SHARE = 0.1  # of train
_TUNE_SHARE_OF_SCORED = 1 / 3  # when there is nothing else that the model has not seen
_ENOUGH_TO_TUNE = 50
_LEAST_LEFT = 0.05  # of a split, after its near-duplicates have gone


class Partition(NamedTuple):
    train: Samples
    tune: Samples  # for curves and choices, which may use only the first so many
    scored: Samples  # for the report alone
    notes: tuple[str, ...]  # what was left out or moved, a line each


def partition(
    data: Dataset,
    train_split: str = "train",
    tune_split: str | None = None,
    split: str | None = "val",
    seen: Seen = _NOTHING,
    recorded: Mapping[str, Sequence[str]] | None = None,
) -> Partition:
    """Every picture in the result has been decoded, and each part has objects.

    `seen` is what the starting model was trained on. `recorded` has the ids that an earlier run had under "train",
    "tune" and "scored": wherever a side is drawn, they keep theirs.
    """
    recorded, notes = _by_todays_ids(data, recorded or {}), list[str]()
    if recorded and data.drawn and not data.is_kitti and train_split == "train":
        fixed = dict.fromkeys(recorded.get("scored", ()) if split == "val" else (), True)
        fixed |= dict.fromkeys([*(() if tune_split else recorded.get("tune", ())), *recorded.get("train", ())], False)
        data = with_drawn_splits(data, fixed)
    train, scored = select(data, train_split), select(data, split) if split else ()
    tune = tuple(shuffled(select(data, tune_split))) if tune_split else ()
    for name, samples in ((train_split, train), (tune_split, tune), (split, scored)):
        if name and not data.has_objects(samples):
            raise InputError(f"{data.root}: {name} has no {', '.join(data.classes[:8])}. Check it, and --classes.")
    if split:
        _refuse_shared("train_split", train, scored, whole=not _is_named(data, split))
        _refuse_shared("tune_split", tune, scored, whole=False)
    fingerprints([*train, *tune, *scored])

    if tune_split:
        tune = _fair(data, tune_split, tune, seen, train, "tuning", notes)
    else:
        train, tune = _set_aside(data, train, seen, recorded, notes)
        if not data.has_objects(tune) or (seen and len(tune) < min(len(train) // 20, _ENOUGH_TO_TUNE)):
            more, scored = _tuning_elsewhere(data, (*train, *tune), scored, split, seen, notes)
            tune += more
        if not data.has_objects(tune):
            cause = "the model was trained on them" if seen else "they are too few, or copies of each other"
            raise InputError(
                f"{data.root}: no pictures of {train_split} can be set aside to tune on, as {cause}. "
                "Add new pictures, or give --tune_split=train to tune on trained-on ones."
            )
    if split:
        scored = _fair(data, split, scored, seen, (*train, *tune), "scoring", notes)
    parts = zip((train, tune, scored), ("train", "tune", "scored"), strict=True)
    train, tune, scored = (_in_order(samples, recorded.get(name, ())) for samples, name in parts)
    return Partition(train, tune, scored, tuple(notes))


def to_score(data: Dataset, split: str = "val", seen: Seen = _NOTHING) -> tuple[Samples, tuple[str, ...]]:
    """The pictures of `split` less those `seen` and copies of the set's `train`, and notes that say how many went."""
    samples, notes = select(data, split), list[str]()
    ids = set() if data.is_kitti or _is_named(data, split) else set(data.splits.get("train", ()))
    train = [sample for sample in data.samples if sample.id in ids]
    return _fair(data, split, samples, seen, train, "scoring", notes), tuple(notes)


def _is_named(data: Dataset, split: str) -> bool:
    """Whether the user asked for these very pictures: all, a file of ids, or training pictures."""
    if split not in data.splits and (split == "all" or Path(split).is_file()):
        return True
    return split == "trainval" or {sample.id for sample in select(data, split)} <= set(data.splits.get("train", ()))


def _refuse_shared(flag: str, samples: Samples, scored: Samples, whole: bool) -> None:
    """With `whole`, only if no scored picture would be left."""
    ids = {sample.id for sample in samples}
    shared = [sample.id for sample in scored if sample.id in ids]
    if shared and (not whole or len(shared) == len(scored)):
        raise InputError(
            f"--{flag} and --split share pictures, such as {shared[0]}, so the report would flatter. "
            "Give splits that share none."
        )


def _fair(
    data: Dataset, split: str, samples: Samples, seen: Seen, train: Sequence[Sample], use: str, notes: list[str]
) -> Samples:
    """Without what was seen or is in `train`, unless the user named the pictures."""
    new = unseen(data, samples, seen)
    fair = _apart_from(data, new, train)
    if _is_named(data, split):
        if count := len(samples) - len(fair):
            notes.append(
                f"Named for {use}, though trained on or copies of such: {count:,} of {len(samples):,} pictures."
            )
        return samples

    def enough(left: Samples) -> bool:
        return len(left) == len(samples) or (len(left) >= _LEAST_LEFT * len(samples) and data.has_objects(left))

    if not enough(fair):
        new = without_copies(data, samples, seen.prints, SAME)
        if alike := len(looser := _apart_from(data, new, train, SAME)) - len(fair):
            notes.append(
                f"Used for {use} for want of others, though much like training pictures, as neighbouring video frames "
                f"are: {alike:,} of {len(looser):,} pictures. This flatters the model: add pictures of other scenes."
            )
        fair = looser
    if len(fair) < len(samples) and not data.has_objects(fair):
        raise InputError(
            f"{data.root}: every picture of {split} that has objects was trained on, or is a copy of one that was, "
            f"so none is left for {use}. Add new pictures, or name these in a file of ids to use them all the same."
        )
    for count, why in (
        (len(samples) - len(new), "the model was trained on them or on copies"),
        (len(new) - len(fair), "copies of training pictures"),
    ):
        if count:
            notes.append(f"Left out of {use}, as {why}: {count:,} of the {len(samples):,} pictures of {split}.")
    return fair


def _apart_from(data: Dataset, samples: Samples, train: Sequence[Sample], within: float = NEAR) -> Samples:
    """Those that are neither a copy of a picture in `train`, nor the frame before or after one."""
    if not train:
        return samples
    both = [*samples, *train]
    prints = fingerprints(both, strict=False)
    copied = copies_among(prints[: len(samples)], prints[len(samples) :], 0 if data.is_kitti else within)
    if within == NEAR and not data.is_kitti:
        ours, theirs = np.sort(next_frames(both, prints), 0)
        copied[ours[(ours < len(samples)) & (theirs >= len(samples))]] = True
    return tuple(compress(samples, ~copied))


def _set_aside(
    data: Dataset, samples: Samples, seen: Seen, recorded: Mapping[str, Sequence[str]], notes: list[str]
) -> tuple[Samples, Samples]:
    """Those to train on, and a part of the unseen ones to tune on."""
    new = {sample.id for sample in unseen(data, samples, seen)}
    fixed = dict.fromkeys(recorded.get("tune", ()), True) | dict.fromkeys(recorded.get("train", ()), False)
    idle = set(data.drawn).difference(data.splits["train"], data.splits["val"], new) if data.drawn else set()
    pool, bridges = ([sample for sample in data.samples if sample.id in ids] for ids in (new, idle))
    rest, drawn, _ = draw(data, pool, _TUNE_SHARE, "tune", fixed, bridges)
    kept = {sample.id for sample in rest}
    train = tuple(sample for sample in samples if sample.id in kept or sample.id not in new)
    if not data.has_objects(train):
        return samples, ()
    tune = _apart_from(data, drawn, train)
    if not data.has_objects(tune):
        tune = _apart_from(data, drawn, train, SAME)
    if count := len(samples) - len(new):
        notes.append(f"Not tuned on, as the model was trained on them or on copies: {count:,} training pictures.")
    if count := len(samples) - len(train) - len(tune):
        notes.append(f"Left out, so that no tuning picture has a copy in training: {count:,} pictures.")
    return train, tune


def _tuning_elsewhere(
    data: Dataset, taken: Samples, scored: Samples, split: str | None, seen: Seen, notes: list[str]
) -> tuple[Samples, Samples]:
    """Unseen pictures to tune on from outside train, and what is then left to score."""
    others = (seen | Seen.of(taken)).prints
    reported = {sample.id for sample in scored}
    for name in filter(data.splits.get, ("tune", "val")):
        spare = [sample for sample in select(data, name) if sample.id not in reported]
        if (split or name == "tune") and data.has_objects(tune := without_copies(data, spare, others)):
            notes.append(f"Tuned on {len(tune):,} pictures of {name}, as train has too few unseen ones to spare.")
            return tuple(shuffled(tune)), scored
    # With nothing scored now, the rest of val stays fit to be scored later.
    name = split or "val"
    if (split is None and not data.splits.get(name)) or _is_named(data, name):
        return (), scored
    pool = without_copies(data, select(data, name) if split is None else scored, others)
    rest, tune, _ = draw(data, pool, _TUNE_SHARE_OF_SCORED, "tune", {})
    if not data.has_objects(rest) or not data.has_objects(tune):
        return (), scored
    notes.append(
        f"Tuned on {len(tune):,} pictures of {name}, which are not scored, as train has too few unseen ones to spare."
    )
    gone = {sample.id for sample in pool} - {sample.id for sample in rest}
    return tune, tuple(sample for sample in scored if sample.id not in gone)


def _by_todays_ids(data: Dataset, recorded: Mapping[str, Sequence[str]]) -> dict[str, list[str]]:
    """A picture's id gains or loses its folders as namesakes come and go. They all take the side of the old id."""
    today, old = {sample.id for sample in data.samples}, {name for ids in recorded.values() for name in ids}
    sides = defaultdict(set)
    for side, ids in recorded.items():
        for name in set(ids) - today:
            sides[bare(name)].add(side)
    new = sorted(today - old) if sides else []
    return {side: [*ids, *(name for name in new if sides[bare(name)] == {side})] for side, ids in recorded.items()}


def _in_order(samples: Samples, ids: Sequence[str]) -> Samples:
    """Those in `ids` first and in that order, so that a run on the same pictures finds its earlier results."""
    place = {name: i for i, name in enumerate(ids)}
    return tuple(sorted(samples, key=lambda sample: place.get(sample.id, len(place))))
