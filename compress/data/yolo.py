"""YOLO's label files, with the class names and splits of Ultralytics' data.yaml or darknet's obj.names."""

import os
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from compress.data import data_yaml
from compress.data.data_yaml import Settings
from compress.data.dataset import DONT_CARE, Label
from compress.data.lines import MOST_SHARE, Line, is_number, lines_of, numbers
from compress.data.listing import Listing, folded, folder_of, name_of, place_of
from compress.data.reading import MAX_LABEL_BYTES, Box, Reading, hull, tidy
from compress.errors import InputError
from compress.system.files import read_text

MAX_CLASSES = 10_000
Names = dict[int, str]
_NAME_LISTS = ("classes.txt", "labels.txt", "names.txt")
_COMMENT = re.compile(r"#\s*[^\s\d]|#\s")  # "#" and "#2" may be classes.


def read(listing: Listing, files: Sequence[str]) -> Reading:
    """Its boxes are in shares of the picture's sides."""
    reading, yamls = Reading(listing, "yolo", files), listing.files(*data_yaml.SUFFIXES)
    described = reading.each(yamls, lambda file: (file, data_yaml.read_settings(listing.root / file)))
    described = sorted((each for each in described if each[1]), key=lambda each: name_of(each[0]) != "data.yaml")
    sources = next(iter(reading.each([described], lambda each: _name_files(listing, each))), {})
    fullest = max(sources, key=lambda file: len(sources[file]), default="")
    agreed = all(names.items() <= sources[fullest].items() for names in sources.values())
    with_keypoints, used = any("kpt_shape" in settings for _, settings in described), set[int]()

    @cache
    def source_for(folder: str) -> str:
        return fullest if agreed else _nearest(listing, sources, folder)

    def label(line: Line, file: str, named_in: str) -> Label:
        (where, (kind, *rest)), names = line, sources.get(named_in, {})
        if not is_number(kind) or not 0 <= float(kind) < MAX_CLASSES or not float(kind).is_integer():
            raise InputError(
                f"{where}: {kind[:40]!r} is not a class's number, from 0 to {MAX_CLASSES - 1:,}. "
                "Write: number, x, y, width, height."
            )
        if (index := int(float(kind))) not in names and names:
            raise InputError(
                f"{where}: class {index} has no name in {named_in}, which names {min(names)} to {max(names)}. "
                "Add it there, or correct the line."
            )
        box = _box(numbers(rest[:4] if with_keypoints else rest, where), where)
        if len(rest) > 5 and not with_keypoints:
            reading.mend("Polygons, read as the boxes around them", file)
        if not names:
            reading.mend("Boxes whose class is called by its number, for want of a data.yaml or classes.txt", file)
        used.add(index)
        return Label(names.get(index, str(index)), box)

    def read_file(file: str) -> None:
        lines = lines_of(listing.root / file)
        named_in = source_for(folder_of(file)) if lines else ""
        reading.add(file, reading.each(lines, lambda line: label(line, file, named_in)))

    reading.each(files, read_file)
    reading.each(described[:1], lambda each: data_yaml.read_splits(reading, *each))
    for names in sources.values():
        reading.keep_apart(names.values())
    if agreed:
        reading.numbered = _in_order(sources.get(fullest) or {index: str(index) for index in used})
    else:
        for file in sources:
            reading.mend("Files that number the classes differently, each used for its own folder", file)
    return reading


def _box(values: list[float], where: str) -> Box:
    if len(values) < 4 or (len(values) > 5 and len(values) % 2):
        raise InputError(f"{where}: {len(values) + 1} fields, but a YOLO label has 5. Mend or remove the line.")
    values = values[:4] if len(values) == 5 else values  # A confidence or a track's number may follow a box.
    if (largest := max(values)) > MOST_SHARE:
        raise InputError(f"{where}: {largest:g} is past 1. Divide pixels by the picture's width and height.")
    if len(values) > 4:
        return hull(values)
    x, y, width, height = values
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def _name_files(listing: Listing, described: Sequence[tuple[str, Settings]]) -> dict[str, Names]:
    """The files that name the classes, and the names by number in each."""
    sources = {file: _numbered(each["names"], listing.root / file) for file, each in described if "names" in each}
    if not sources:
        lists = [file for file in listing.files(".txt") if name_of(file).lower() in _NAME_LISTS]
        for file in listing.files(".names", ".labels") or lists:
            lines = list(filter(None, map(str.strip, read_text(listing.root / file, MAX_LABEL_BYTES).splitlines())))
            if any(map(_COMMENT.match, lines)):
                lines = [line for line in lines if line != "#" and not _COMMENT.match(line)]
            sources[file] = dict(enumerate(lines))
    for file, names in sources.items():
        if max(names, default=0) >= MAX_CLASSES:
            raise InputError(f"{listing.root / file}: past the limit of {MAX_CLASSES:,} classes. Is it the right file?")
    return sources


def _nearest(listing: Listing, sources: dict[str, Names], folder: str) -> str:
    """The file of names for the labels in `folder`: the one in it, or above it, or else most nearly beside it."""

    def nearness(file: str) -> tuple[int, bool, int]:
        ours, theirs = Path(folder).parts, Path(folder_of(file)).parts
        shared = len(os.path.commonprefix([ours, theirs]))  # noqa: RUF071 - of parts, not letters
        return shared, shared == len(theirs), len(set(place_of(folder)) & set(place_of(folder_of(file))))

    best = max(sources, key=nearness)
    for file in sources:
        if nearness(file) == nearness(best) and sources[file] != sources[best]:
            raise InputError(
                f"{listing.root / file} and {best} number the classes differently, and either could be meant for the "
                f"labels in {folder or 'the top folder'}. Put each in the folder of the labels that were made with it."
            )
    return best


def _in_order(names: Names) -> tuple[str, ...]:
    """A class for every number. One with no name, or with the name of an earlier one, only holds the place."""
    classes, taken = dict[str, None](), set(map(tidy, names.values()))
    for index in range(max(names, default=-1) + 1):
        name = tidy(names.get(index, ""))
        if not name or name in classes or folded(name) == folded(DONT_CARE):
            name = f"unused {index}" if str(index) in taken else str(index)
        classes[name] = None
    return tuple(classes)


def _numbered(names: object, path: Path) -> Names:
    if isinstance(names, list):
        names = {str(index): name for index, name in enumerate(names)}
    if isinstance(names, dict) and all(k.isdecimal() and isinstance(v, str) and v.strip() for k, v in names.items()):
        return {int(index): name for index, name in names.items()}
    raise InputError(f"{path}: names is not a list of names, or a map of numbers to names. Write names: [cat, dog]")
