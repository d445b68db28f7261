"""Opening a data set, whose format is recognised from its files."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from compress.data import coco, csv_labels, cvat, kitti, labelme, lines, voc, yolo
from compress.data.dataset import DONT_CARE, Dataset, Label, Sample, class_index
from compress.data.listing import Listing, folded, folder_of, name_of, place_of, split_named, split_of, stem_of
from compress.data.location import data_name, listing_of
from compress.data.pictures import UNREAD
from compress.data.reading import Reading, unread_format
from compress.data.repair import repaired_labels
from compress.data.splits import stated_splits
from compress.data.unlabelled import CHOICES, settle_unlabelled
from compress.errors import InputError
from compress.system.names import printable

_FORMATS = "VOC, COCO, YOLO, KITTI, labelme, CVAT's XML, or CSV with filename,class,xmin,ymin,xmax,ymax"
_READERS = {
    "voc": voc.read,
    "coco": coco.read,
    "kitti": kitti.read,
    "yolo": yolo.read,
    "labelme": labelme.read,
    "cvat": cvat.read,
    "csv": csv_labels.read,
}
Labelled = Mapping[str, tuple[Label, ...]]  # by the picture's path


def open_dataset(
    path: Path, classes: Sequence[str] = (), unlabelled: str | None = None, kinds: Sequence[str] = ("boxes",)
) -> Dataset:
    """The set at `path`, keeping `classes` (by default all; for KITTI its three).

    `unlabelled` says what a picture with no labels is: "background", or one to "skip". Of `kinds`, the first that the
    set fits is read: "boxes", "folders" (one for each class), or "pictures" (with no labels).
    """
    data, faults = survey(path, classes, unlabelled, kinds)
    if faults:
        more = f" `squeezedet inspect` lists this and {len(faults) - 1:,} more." if faults[1:] else ""
        raise InputError(faults[0] + more)
    return data


def survey(
    path: Path, classes: Sequence[str] = (), unlabelled: str | None = None, kinds: Sequence[str] = ("boxes",)
) -> tuple[Dataset, list[str]]:
    """As much of the set as can be read, and every fault that would lose labels."""
    if unlabelled not in (None, *CHOICES):
        raise InputError(f"unlabelled={unlabelled!r}: give {' or '.join(map(repr, CHOICES))}.")
    listing = listing_of(path)
    if not listing.pictures:
        if unread := listing.files(*UNREAD):
            raise InputError(f"{path}: {unread_format(unread[0])}")
        raise InputError(f"{path}: no pictures in it. Give the folder that holds both pictures and labels.")
    readers = {"boxes": lambda each: _boxes(each, unlabelled), "folders": _class_folders, "pictures": _bare_pictures}
    if (found := next(filter(None, (readers[kind](listing) for kind in kinds)), None)) is None:
        if "boxes" not in kinds:
            raise InputError(f"{path}: its pictures are not in a folder for each class. Sort them into such folders.")
        raise InputError(
            f"{path}: pictures, but no labels in a format that we read. Give the folder that holds both, "
            f"or export the labels as {_FORMATS}."
        )
    data, reading = found
    for picture in listing.files(*UNREAD):
        reading.mend(f"Pictures in {UNREAD[Path(picture).suffix.lower()]}, which cannot be read, left out", picture)
    kept = _kept_classes(data, classes, reading)
    data = replace(data, classes=kept, mended=reading.mended(), name=data_name(path))
    shown = str(path) if path.suffix.lower() == ".zip" else str(listing.root)  # not the place that it was unpacked to
    return data, [printable(fault.replace(str(listing.root), shown)) for fault in reading.faults]


def _boxes(listing: Listing, unlabelled: str | None) -> tuple[Dataset, Reading] | None:
    if (reading := _fullest_reading(listing)) is None:
        return None
    labelled = repaired_labels(reading)
    names = sorted({label.name for labels in labelled.values() for label in labels} - {DONT_CARE})
    if not names and not reading.faults:
        reading.faults.append(f"{listing.root}: its label files hold no objects. Label some, and export the set again.")
    more, skipped = settle_unlabelled(reading, unlabelled)
    samples = _samples(listing, labelled | dict.fromkeys(more, ()))
    splits = stated_splits(reading, samples)
    if gone := {samples.pop(picture).id for picture in skipped}:
        left = {name: tuple(each for each in ids if each not in gone) for name, ids in splits.items()}
        splits = {name: ids for name, ids in left.items() if ids}
    classes = kitti.CLASSES if reading.real_kitti else reading.numbered or tuple(sorted(names, key=folded))
    metric = "kitti_ap11" if reading.real_kitti else "voc_ap"
    return Dataset(listing.root, reading.format, metric, classes, tuple(samples.values()), splits), reading


def _class_folders(listing: Listing) -> tuple[Dataset, Reading] | None:
    """Each picture's class is the name of its folder, and its split that of a folder above."""
    reading = Reading(listing, "folders", ())
    names = {picture: printable(name_of(folder_of(picture))) for picture in listing.pictures if folder_of(picture)}
    classes = tuple(sorted(set(names.values())))  # Keras and torchvision number them in this order.
    if len(classes) < 2 or all(split_named(name) or not place_of(name) for name in classes):
        return None
    if len(names) < len(listing.pictures) / 2:
        return None
    for picture in listing.pictures:
        if picture not in names:
            reading.mend("Pictures in no class's folder, left out", picture)
    samples = _samples(listing, {picture: (Label(name, (0.0, 0.0, 0.0, 0.0)),) for picture, name in names.items()})
    by_split = defaultdict(list)
    for picture, sample in samples.items():
        by_split[split_of(folder_of(folder_of(picture)))].append(sample.id)
    splits = {name: tuple(ids) for name, ids in by_split.items() if name}
    return Dataset(listing.root, "folders", "top1", classes, tuple(samples.values()), splits), reading


def _bare_pictures(listing: Listing) -> tuple[Dataset, Reading]:
    reading, samples = Reading(listing, "pictures", ()), _samples(listing, dict.fromkeys(listing.pictures, ()))
    splits = stated_splits(reading, samples)
    return Dataset(listing.root, "pictures", "agreement", (), tuple(samples.values()), splits), reading


def _kept_classes(data: Dataset, wanted: Sequence[str], reading: Reading) -> tuple[str, ...]:
    if not wanted or data.format == "pictures":
        return data.classes
    others = {label.name for sample in data.samples for label in sample.labels} - {DONT_CARE, *data.classes}
    known, kept = (*data.classes, *sorted(others)), []
    for name in wanted:
        if (index := class_index(known, name)) is None:
            reading.faults.append(f"{data.root} has no class {name!r}. Its classes are {', '.join(known)}.")
        else:
            kept.append(known[index])
    return tuple(dict.fromkeys(kept)) or data.classes


def _fullest_reading(listing: Listing) -> Reading | None:
    """A folder may hold its labels in two formats. The one that labels most pictures is used."""
    files = {"labelme": labelme.label_files(listing), "cvat": cvat.label_files(listing)}
    files |= {
        "voc": sorted(set(listing.files(".xml")).difference(files["cvat"])),
        "coco": sorted(set(coco.label_files(listing)).difference(files["labelme"])),
        "csv": csv_labels.label_files(listing),
        **lines.label_files(listing),
    }
    readings = [read(listing, files[name]) for name, read in _READERS.items() if name in files]
    readings = [each for each in readings if each.entries or each.faults]
    if lines.UNKNOWN in files and not any(each.entries for each in readings):
        raise InputError(
            f"{listing.root / files[lines.UNKNOWN][0]}: these labels are in no format that we read. "
            f"Convert them to {_FORMATS}."
        )
    if not readings:
        return None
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
            file = other.faults[0].removeprefix(f"{listing.root}/").split(": ")[0]
            best.mend("Files that could not be read as labels, passed over", file)
    return best


def _extent(reading: Reading) -> int:
    return len({entry.picture for entry in reading.entries if entry.labels})


def _samples(listing: Listing, labelled: Labelled) -> dict[str, Sample]:
    """By their pictures' paths, in the order of their ids."""
    ids = _ids(labelled)
    return {each: Sample(ids[each], listing.root / each, labelled[each]) for each in sorted(ids, key=ids.__getitem__)}


def _ids(pictures: Collection[str]) -> dict[str, str]:
    """Each picture's name without the suffix. Namesakes get their folders too, and if need be their whole paths."""
    ids = {picture: stem_of(picture) for picture in pictures}
    for longer in (_placed_name, str):
        counts = Counter(ids.values())
        ids |= {picture: longer(picture) for picture, name in ids.items() if counts[name] > 1}
    return {picture: printable(name) for picture, name in ids.items()}


def _placed_name(picture: str) -> str:
    return "/".join([*(split_named(part) or part for part in place_of(folder_of(picture))), stem_of(picture)])
