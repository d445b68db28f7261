"""Putting labels as they were stated into the upright picture's pixels, and repairing what is harmless."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

from compress.data.dataset import DONT_CARE, Label
from compress.data.lines import MOST_SHARE
from compress.data.listing import folded
from compress.data.pictures import Header, Size, read_header
from compress.data.reading import Box, Entry, Reading, tidy
from compress.errors import InputError

_HAIR = 0.02  # of the picture's side
_LEAST_INSIDE = 0.25  # A box with less in the picture was drawn on some other picture.


def repaired_labels(reading: Reading) -> dict[str, tuple[Label, ...]]:
    """Each picture's labels."""
    names = _spellings(reading)
    labelled: dict[str, tuple[Label, ...]] = {}
    sources: dict[str, str] = {}
    header = None

    def take(entry: Entry) -> None:
        nonlocal header
        # KITTI's frames are all of nearly one size, and opening each would double the time to read the set.
        if reading.real_kitti and header and _sound(entry.labels, header.size):
            labels = tuple(entry.labels)
        else:
            header = read_header(reading.listing.root / entry.picture)
            labels = _cleaned(reading, entry, _upright(reading, entry, header), header.size, names)
        if entry.picture in labelled and set(labelled[entry.picture]) != set(labels):
            raise InputError(
                f"{reading.listing.root / entry.source}: {entry.picture} has other labels in {sources[entry.picture]}. "
                "Keep one set of labels for it."
            )
        labelled[entry.picture], sources[entry.picture] = labels, entry.source

    reading.each(reading.entries, take)
    stated = [entry for entry in reading.entries if entry.labels and reading.format != "yolo"]
    if stated and all(max(label.box) <= MOST_SHARE for entry in stated for label in entry.labels):
        reading.faults.append(
            f"{reading.listing.root / stated[0].source}: every box in the set is within the first pixel. "
            f"{reading.format.upper()} boxes are in pixels: multiply them by the picture's width and height."
        )
    return {entry.picture: labelled.get(entry.picture, ()) for entry in reading.entries}


def _spellings(reading: Reading) -> dict[str, str]:
    """For each name as written, its class. Letter case is evened out, unless one list of classes has both forms."""
    counts = Counter(label.name for entry in reading.entries for label in entry.labels)
    chosen, names = {folded(name): name for name in (*reading.numbered, DONT_CARE)}, {}
    for written in sorted(counts, key=lambda name: (-counts[name], name)):
        name = tidy(written)
        names[written] = name if name in reading.distinct else chosen.setdefault(folded(name), name)
        if names[written] not in (name, DONT_CARE):
            reading.mend("Class names that differ only in letter case, merged", f"{name} into {names[written]}")
    return names


def _upright(reading: Reading, entry: Entry, header: Header) -> list[Box]:
    """The stated size tells what the labelling tool showed: this picture, a resized one, or its pixels unturned."""
    boxes, frame, size = [label.box for label in entry.labels], entry.frame, header.size
    if not boxes:
        return boxes
    if frame and frame != size and (min(frame) <= 0 or (_fit(entry.labels, size) and not _fit(entry.labels, frame))):
        reading.mend("Wrong picture sizes in the labels, replaced by the picture's own", entry.source)
        frame = None
    if header.orientation != 1 and not (frame and header.on_its_side and size[0] != size[1]):
        reading.mend("Pictures turned by EXIF, whose boxes were taken to be drawn on them upright", entry.picture)
    if reading.format == "yolo":
        return _scaled(boxes, size)
    if not frame or frame == size:
        return boxes
    if _same_shape(frame, size):
        reading.mend("Pictures resized since they were labelled, whose boxes were scaled to match", entry.picture)
        return _scaled(boxes, (size[0] / frame[0], size[1] / frame[1]))
    if header.on_its_side and _same_shape(frame[::-1], size):
        reading.mend("Pictures labelled without their EXIF turn, whose boxes were turned with them", entry.picture)
        return _scaled([_turned(box, header.orientation) for box in _scaled(boxes, (1 / frame[0], 1 / frame[1]))], size)
    raise InputError(
        f"{reading.listing.root / entry.source}: the labels are for a picture of {frame[0]:g}x{frame[1]:g}, but "
        f"{entry.picture} is {size[0]}x{size[1]}. Restore the picture that was labelled, or correct the stated size."
    )


def _cleaned(
    reading: Reading, entry: Entry, boxes: Sequence[Box], size: Size, names: dict[str, str]
) -> tuple[Label, ...]:
    labels: dict[Label, None] = {}
    for label, stated in zip(entry.labels, boxes, strict=True):
        # Hundredths of a pixel, so that each format's arithmetic gives the same box.
        box = (round(stated[0], 2) + 0.0, round(stated[1], 2) + 0.0, round(stated[2], 2), round(stated[3], 2))
        if not _proper(box, size):
            if (inside := _inside(reading, entry, label.name, box, size)) is None:
                continue
            box = inside
        if box != label.box or names[label.name] != label.name:
            label = replace(label, name=names[label.name], box=box)
        count, labels[label] = len(labels), None
        if len(labels) == count:
            reading.mend("Boxes given twice, kept once", entry.source)
    return tuple(labels)


def _inside(reading: Reading, entry: Entry, name: str, stated: Box, size: Size) -> Box | None:
    """The part of a box that is in the picture, if it has any area."""
    (left, right), (top, bottom) = sorted(stated[::2]), sorted(stated[1::2])
    ordered = (left, top, right, bottom)
    x0, y0, x1, y1 = box = tuple(min(max(0.0, edge), float(size[i % 2])) for i, edge in enumerate(ordered))
    area = (x1 - x0) * (y1 - y0)
    if area < _LEAST_INSIDE * (right - left) * (bottom - top) and not _nearly_within(ordered, size):
        reading.faults.append(
            f"{reading.listing.root / entry.source}: the {name} at {left:g}, {top:g} to {right:g}, {bottom:g} lies "
            f"outside {entry.picture}, which is {size[0]}x{size[1]}. Correct the box, or restore the picture."
        )
        return None
    if not area:
        reading.mend("Boxes of no area, left out", entry.source)
        return None
    if ordered != stated:
        reading.mend("Boxes with their corners in another order, put in order", entry.source)
    if box != ordered:
        reading.mend("Boxes that reach outside their picture, cut at its edge", entry.source)
    return x0, y0, x1, y1


def _proper(box: Box, size: Size) -> bool:
    return 0 <= box[0] < box[2] <= size[0] and 0 <= box[1] < box[3] <= size[1]


def _sound(labels: Sequence[Label], size: Size) -> bool:
    """Whether there is nothing to mend."""
    return len({label.box for label in labels if _proper(label.box, size)}) == len(labels)


def _fit(labels: Iterable[Label], size: Sequence[float]) -> bool:
    return all(_nearly_within(label.box, size) for label in labels)


def _nearly_within(box: Box, size: Sequence[float]) -> bool:
    x, y = _HAIR * size[0], _HAIR * size[1]
    return -x <= box[0] and -y <= box[1] and box[2] <= size[0] + x and box[3] <= size[1] + y


def _same_shape(a: Sequence[float], b: Sequence[float]) -> bool:
    return math.isclose(a[0] * b[1], a[1] * b[0], rel_tol=_HAIR)


def _scaled(boxes: Iterable[Box], by: Sequence[float]) -> list[Box]:
    return [(left * by[0], top * by[1], right * by[0], bottom * by[1]) for left, top, right, bottom in boxes]


def _turned(box: Box, orientation: int) -> Box:
    """A box in shares of the stored pixels' sides, after EXIF's orientation 5, 6, 7 or 8."""
    top, left, bottom, right = box
    left, right = (1 - right, 1 - left) if orientation in (6, 7) else (left, right)
    top, bottom = (1 - bottom, 1 - top) if orientation in (7, 8) else (top, bottom)
    return left, top, right, bottom
