"""Ultralytics' data.yaml, and where its paths lead. They are often another machine's, or start a folder too high."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PureWindowsPath
from typing import Any, NamedTuple

import yaml

from compress.data.listing import Listing, folder_of, place_of, split_named
from compress.data.reading import MAX_LABEL_BYTES, Reading
from compress.data.splits import read_ids
from compress.errors import InputError
from compress.system.files import read_text

Settings = dict[str, Any]
SUFFIXES = (".yaml", ".yml")


class Target(NamedTuple):
    split: str
    stated: str
    path: Path | None  # a folder or a list of pictures, if there is one
    guessed: bool = False  # Only the end of the stated path was found.


def read_settings(path: Path) -> Settings:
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


def targets(file: Path, settings: Settings, root: Path) -> list[Target]:
    """Each path that `file` gives for a split. `root` is the set's folder."""
    base, found = settings.get("path"), []
    base = base.replace("\\", "/") if isinstance(base, str) and base not in ("null", "~") else ""
    for key, value in settings.items():
        if key.isalpha() and (split := split_named(key)):
            for stated in value if isinstance(value, list) else [value]:
                if isinstance(stated, str) and stated not in ("", "null", "~"):
                    ways = _ways(file.parent, base, stated.replace("\\", "/"), root)
                    found.append(Target(split, stated, *next((way for way in ways if way[0]), (None, False))))
    return found


def needed_by(target: Path) -> list[Path]:
    """The folders that hold a target's pictures and labels, and the target itself if it is a list."""
    if os.path.isdir(target):  # noqa: PTH112 - it takes any error for a no
        folders, files = {target}, []
    else:
        folders, files = {target.parent / folder_of(line.replace("\\", "/")) for line in read_ids(target)}, [target]
        folders = {Path(os.path.normpath(folder)) for folder in folders}
    labels = {Path(re.sub(r"(.*)/images(/|$)", r"\1/labels\2", folder.as_posix(), count=1)) for folder in folders}
    return [*files, *sorted(filter(os.path.isdir, folders | labels))]


def read_splits(reading: Reading, file: str, settings: Settings) -> None:
    listing = reading.listing
    stated = targets(listing.real(file), settings, listing.real(""))
    found = {target: _pictures_at(listing, target.path) if target.path else () for target in stated}
    for target, pictures in found.items():
        others = (
            theirs for other, theirs in found.items() if other.split != target.split and other.stated != target.stated
        )
        parts = _parts(target.stated.replace("\\", "/"))
        if pictures and not (target.guessed and any(map(set(pictures).intersection, others))):
            reading.splits.setdefault(target.split, []).extend(pictures)
        elif target.split == "test" or all(map(split_named, place_of("/".join(parts)))):
            # Roboflow and most templates name all three splits, whether or not the set has them.
            what = f"Paths in {file} that are missing or lead to no pictures, passed over"
            reading.mend(what, f"{target.split}: {'/'.join(parts[-2:])}")
        else:
            shown = target.stated if not PureWindowsPath(target.stated).anchor else f".../{'/'.join(parts[-3:])}"
            reading.faults.append(
                f"{listing.root / file}: its {target.split} is {shown}, which is missing or holds no pictures. "
                "Put them there, or correct or remove the line."
            )


def _ways(folder: Path, base: str, stated: str, root: Path) -> Iterator[tuple[Path | None, bool]]:
    """The places that a path may mean, likeliest first. A set that was copied is read from the copy."""
    parts, exact = _parts(posixpath.join(base, stated)), Path(os.path.normpath(folder / base / stated))
    if exact.is_relative_to(root):
        yield _existing(root, exact.relative_to(root).parts), False
    if PureWindowsPath(stated).anchor:
        least = 2
    else:
        least = len(parts)
        for start in (root, folder):
            yield _existing(start, _parts(stated)), False
    for length in range(len(parts), 0, -1):
        if length == least - 1:
            yield exact if os.path.exists(exact) else None, False  # noqa: PTH110 - it takes any error for a no
        for start in (folder, root):
            yield _existing(start, parts[-length:]), True
    yield exact if os.path.exists(exact) else None, False  # noqa: PTH110


def _parts(path: str) -> list[str]:
    return [part for part in path.split("/") if part.strip(".")]


def _existing(folder: Path, parts: Sequence[str]) -> Path | None:
    """`folder` and then `parts`, in any letter case."""
    for part in parts:
        if not os.path.exists(folder / part):  # noqa: PTH110
            alike = (
                [each.name for each in folder.iterdir() if each.name.lower() == part.lower()] if folder.is_dir() else []
            )
            if not alike:
                return None
            part = min(alike)
        folder /= part
    return folder


def _pictures_at(listing: Listing, path: Path) -> Sequence[str]:
    name = listing.name(path)
    if name in listing.files(".txt"):
        return read_ids(path)
    return [picture for picture in listing.pictures if name == "." or picture.startswith(f"{name}/")]
