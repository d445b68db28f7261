"""Opening a data set, whose format is recognised from the files in its folder."""

from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

from compress.data import coco, kitti, lines, voc, yolo
from compress.data.dataset import DONT_CARE, Dataset, Label, Sample
from compress.data.listing import Listing, bare, folded, folder_of, place_of, split_named, stem_of
from compress.data.reading import Reading
from compress.data.repair import mended_labels
from compress.data.splits import stated_splits
from compress.errors import InputError

_READERS = {"voc": voc.read, "coco": coco.read, "kitti": kitti.read, "yolo": yolo.read}


def open_dataset(root: Path, classes: Sequence[str] = ()) -> Dataset:
    """The set under `root`, keeping `classes` (by default all; for KITTI its three)."""
    data, faults = survey(root, classes)
    if faults:
        more = f" `squeezedet inspect` lists this and {len(faults) - 1:,} more." if faults[1:] else ""
        raise InputError(faults[0] + more)
    return data


def survey(root: Path, classes: Sequence[str] = ()) -> tuple[Dataset, list[str]]:
    """As much of the set as can be read, and every fault that would lose labels."""
    if not root.is_dir():
        raise InputError(f"{root}: no such folder. Give the folder that holds the pictures and their labels.")
    reading = _fullest_reading(Listing(root))
    labelled = mended_labels(reading)
    names = sorted({label.name for labels in labelled.values() for label in labels} - {DONT_CARE}, key=folded)
    if not names and not reading.faults:
        reading.faults.append(f"{root}: its label files hold no objects. Label some, and export the set again.")
    labelled |= _unlabelled(reading)
    ids = _ids(labelled)
    samples = {
        picture: Sample(ids[picture], root / picture, labelled[picture]) for picture in sorted(ids, key=ids.__getitem__)
    }
    splits = stated_splits(reading, samples)

    usual = kitti.CLASSES if reading.real_kitti else tuple(names)
    known = {folded(name): name for name in (*names, *usual)}
    if unknown := [name for name in classes if folded(name) not in known]:
        reading.faults.append(f"{root} has no class {unknown[0]!r}. Its classes are {', '.join(known.values())}.")
    kept = tuple(dict.fromkeys(known[name] for name in map(folded, classes) if name in known)) or usual
    metric = "kitti_ap11" if reading.real_kitti else "voc_ap"
    return Dataset(
        root, reading.format, metric, kept, tuple(samples.values()), splits, reading.mended()
    ), reading.faults


def _fullest_reading(listing: Listing) -> Reading:
    """A folder may hold its labels in two formats. The one that labels most pictures is used."""
    if not listing.pictures:
        raise InputError(f"{listing.root}: no pictures in it. Give the folder that holds both pictures and labels.")
    files = {"voc": listing.files(".xml"), "coco": coco.label_files(listing)} | lines.label_files(listing)
    readings = [_READERS[name](listing, found) for name, found in files.items()]
    if not (readings := [each for each in readings if each.entries or each.faults]):
        raise InputError(
            f"{listing.root}: pictures, but no labels in KITTI, VOC, COCO or YOLO format. "
            "Give the folder that holds both, or export the labels in one of those formats."
        )
    best = max(readings, key=lambda each: (_extent(each), -len(each.faults)))
    covered = {entry.picture for entry in best.entries if entry.labels}
    for other in readings:
        if other is not best and other.entries:
            best.mend(f"Labels in a second format, passed over for {best.format.upper()}", other.entries[0].source)
            best.faults += [
                f"{listing.root / entry.source}: {entry.picture} is labelled only in {other.format.upper()} format, "
                f"and the rest in {best.format.upper()}. Save all labels in one format."
                for entry in other.entries
                if entry.labels and entry.picture not in covered
            ]
        elif other is not best:
            best.mend("Files that could not be read as labels, passed over", other.faults[0].split(": ")[0])
    return best


def _extent(reading: Reading) -> int:
    return len({entry.picture for entry in reading.entries if entry.labels})


def _unlabelled(reading: Reading) -> dict[str, tuple[Label, ...]]:
    """Pictures with no label file among those that have one. Most tools write none for a picture with no objects."""
    listing, empty = reading.listing, dict[str, tuple[Label, ...]]()
    described = {entry.picture for entry in reading.entries}
    folders = set(map(folder_of, described))
    refused = {bare(stem_of(file)) for file in reading.files} if reading.faults else ()
    for picture in listing.pictures:
        if picture in described:
            continue
        if folder_of(picture) not in folders or reading.format == "coco":
            reading.mend("Pictures that the labels do not cover, left out", picture)
        elif bare(picture) in refused:  # A label file that could not be read is not also a missing one.
            empty[picture] = ()
        elif reading.real_kitti:
            reading.faults.append(
                f"{listing.root / picture}: it has no label file. Add {stem_of(picture)}.txt, or remove it."
            )
        else:
            reading.mend("Pictures with no label file, taken to hold no objects", picture)
            empty[picture] = ()
    return empty


def _ids(pictures: Collection[str]) -> dict[str, str]:
    """Each picture's name without the suffix. Namesakes get their folders too, and if need be their whole paths."""
    ids = {picture: stem_of(picture) for picture in pictures}
    for longer in (_placed_name, str):
        counts = Counter(ids.values())
        ids |= {picture: longer(picture) for picture, name in ids.items() if counts[name] > 1}
    return ids


def _placed_name(picture: str) -> str:
    return "/".join([*(split_named(part) or part for part in place_of(folder_of(picture))), stem_of(picture)])
