"""YOLO's label files, with the class names and splits of Ultralytics' data.yaml or darknet's obj.names."""

import posixpath
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import yaml

from compress.data.dataset import Label
from compress.data.lines import MOST_SHARE, Line, is_number, lines_of, numbers
from compress.data.listing import Listing, folder_of, name_of, split_named
from compress.data.reading import MAX_LABEL_BYTES, Reading, hull
from compress.data.splits import read_ids
from compress.errors import InputError
from compress.system.files import read_text

Settings = dict[str, Any]
_NAME_LISTS = ("classes.txt", "labels.txt", "names.txt")


def read(listing: Listing, files: Sequence[str]) -> Reading:
    """Its boxes are in shares of the picture's sides."""
    reading = Reading(listing, "yolo", files)
    described = reading.each(listing.files(".yaml", ".yml"), lambda file: (file, _settings(listing.root / file)))
    described = sorted((each for each in described if each[1]), key=lambda each: name_of(each[0]) != "data.yaml")
    named_in, names = next(iter(reading.each([described], lambda each: _class_names(listing, each))), ("", {}))
    with_keypoints = any("kpt_shape" in settings for _, settings in described)

    def label(line: Line, file: str) -> Label:
        where, (kind, *rest) = line
        if not is_number(kind) or float(kind) < 0 or not float(kind).is_integer():
            raise InputError(f"{where}: {kind[:40]!r} is not a class's number. Write: number, x, y, width, height.")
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
        return Label(names.get(index, str(index)), box)

    def read_file(file: str) -> None:
        reading.add(file, reading.each(lines_of(listing.root / file), lambda line: label(line, file)))

    reading.each(files, read_file)
    reading.each(described[:1], lambda each: _read_splits(reading, *each))
    return reading


def _box(values: list[float], where: str) -> tuple[float, float, float, float]:
    if len(values) < 4 or (len(values) > 5 and len(values) % 2):
        raise InputError(f"{where}: {len(values) + 1} fields, but a YOLO label has 5. Mend or remove the line.")
    values = values[:4] if len(values) == 5 else values  # A confidence or a track's number may follow a box.
    if (largest := max(values)) > MOST_SHARE:
        raise InputError(f"{where}: {largest:g} is past 1. Divide pixels by the picture's width and height.")
    if len(values) > 4:
        return hull(values)
    x, y, width, height = values
    return x - width / 2, y - height / 2, x + width / 2, y + height / 2


def _settings(path: Path) -> Settings:
    """What a data.yaml says, or nothing for YAML of another kind."""
    text = read_text(path, MAX_LABEL_BYTES)
    if not re.search(r"""\b(names|train)["']?\s*:""", text, re.IGNORECASE):
        return {}
    try:
        document = yaml.load(text, yaml.BaseLoader)  # All as text: classes may be called "no" or "010".
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path}: not valid YAML ({' '.join(str(error).split())}). Mend it.") from None
    if not isinstance(document, dict):
        raise InputError(f"{path}: it has no `names:` with a space after the colon. Mend it.")
    return {key.lower(): value for key, value in document.items()}


def _class_names(listing: Listing, described: Sequence[tuple[str, Settings]]) -> tuple[str, dict[int, str]]:
    """The file that names the classes, and their names by number."""
    sources = {file: _numbered(each["names"], listing.root / file) for file, each in described if "names" in each}
    if not sources:
        lists = [file for file in listing.files(".txt") if name_of(file).lower() in _NAME_LISTS]
        for file in listing.files(".names", ".labels") or lists:
            lines = map(str.strip, read_text(listing.root / file, MAX_LABEL_BYTES).splitlines())
            sources[file] = dict(enumerate(filter(None, lines)))
    fullest = max(sources, key=lambda file: len(sources[file]), default="")
    for file, names in sources.items():
        if not names.items() <= sources[fullest].items():
            raise InputError(f"{listing.root / file} and {fullest} number the classes differently. Keep one of them.")
    return fullest, sources.get(fullest, {})


def _numbered(names: object, path: Path) -> dict[int, str]:
    if isinstance(names, list):
        names = {str(index): name for index, name in enumerate(names)}
    if isinstance(names, dict) and all(k.isdecimal() and isinstance(v, str) and v.strip() for k, v in names.items()):
        return {int(index): name for index, name in names.items()}
    raise InputError(f"{path}: names is not a list of names, or a map of numbers to names. Write names: [cat, dog]")


def _read_splits(reading: Reading, file: str, settings: Settings) -> None:
    for key, value in settings.items():
        if key.isalpha() and (split := split_named(key)):
            for stated in filter(None, value if isinstance(value, list) else [value]):
                if pictures := _pictures_at(reading.listing, folder_of(file), f"{settings.get('path', '')}/{stated}"):
                    reading.splits.setdefault(split, []).extend(pictures)
                elif stated not in ("null", "~"):
                    reading.mend(f"Paths in {file} that lead to no pictures, passed over", f"{key}: {stated}")


def _pictures_at(listing: Listing, folder: str, stated: str) -> Sequence[str]:
    """The pictures of a folder or a list. The path is often another machine's or too high, so only its end counts."""
    parts, lists = [part for part in re.split(r"[\\/]", stated) if part.strip(".")], listing.files(".txt")
    for start in range(len(parts)):
        for tail in (posixpath.join(folder, *parts[start:]), posixpath.join(*parts[start:])):
            if tail in lists:
                return read_ids(listing.root / tail)
            prefix = f"{tail}/".lower()
            if pictures := [picture for picture in listing.pictures if picture.lower().startswith(prefix)]:
                return pictures
    return ()
