"""The files under a data set's folder, and which picture a label file speaks of.

Files are named by their paths from that folder, as text with forward slashes.
"""

import filecmp
import os
import re
import unicodedata
from collections import defaultdict
from functools import cache
from pathlib import Path

from compress.data.pictures import SUFFIXES
from compress.errors import InputError

MAX_FILES = 2_000_000
_SPLITS = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}
_SPLIT_WORD = re.compile(r"(?:.*[-_. ])?(trainval|train(?:ing)?|val(?:id(?:ation)?)?|test(?:ing)?)\d*(?:_data|_?set)?")
# Folders that say what kind of file they hold, and not which pictures.
_KIND_WORD = re.compile(
    r"(?:jpeg|png)?(?:images?|imgs?|pictures|photos|labels?|annotations?|annots|anns?|xmls?)(?:_2)?"
)
_RUN_FILES = ("flags.txt", "scored.txt")


def folder_of(file: str) -> str:
    return file.rpartition("/")[0]


def name_of(file: str) -> str:
    return file.rpartition("/")[2]


def suffix_of(file: str) -> str:
    stem, dot, suffix = name_of(file).rpartition(".")
    return (dot + suffix).lower() if stem else ""


def stem_of(file: str) -> str:
    return name_of(file)[: -len(suffix_of(file)) or None]


def folded(text: str) -> str:
    """The same whatever the letter case, and however the file system spells an accent."""
    return unicodedata.normalize("NFC", text).casefold()


def bare(file: str) -> str:
    """A name to compare by: folded, with no folder and no picture's suffix."""
    return folded(stem_of(file) if suffix_of(file) in SUFFIXES else name_of(file))


def split_named(name: str) -> str | None:
    """train, val, test or trainval, for names such as Valid, val2017, instances_train and obj_train_data."""
    match = _SPLIT_WORD.fullmatch(name.lower())
    return _SPLITS.get(match[1], match[1]) if match else None


@cache
def place_of(folder: str) -> tuple[str, ...]:
    """What a folder of pictures has in common with the folder of their labels."""
    parts = [part for part in folded(folder).split("/") if part.strip(".") and not _KIND_WORD.fullmatch(part)]
    return tuple(_SPLITS.get(part, part) for part in parts)


@cache
def split_of(folder: str) -> str | None:
    """The split that the innermost such folder is named for."""
    return next(filter(None, map(split_named, reversed(folder.split("/")))), None)


class Listing:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._by_suffix: dict[str, list[str]] = defaultdict(list)
        for file in sorted(_files_under(root)):
            self._by_suffix[suffix_of(file)].append(file)
        self.pictures = self.files(*SUFFIXES)
        self._named: dict[str, list[str]] = defaultdict(list)
        self._placed: dict[tuple[tuple[str, ...], str], list[str]] = defaultdict(list)
        for picture in self.pictures:
            self._named[name := bare(picture)].append(picture)
            self._placed[place_of(folder_of(picture)), name].append(picture)

    def files(self, *suffixes: str) -> list[str]:
        return sorted(file for suffix in suffixes for file in self._by_suffix.get(suffix, ()))

    def has_namesake(self, file: str) -> bool:
        """Whether some picture is named as this label file is."""
        return bare(stem_of(file)) in self._named

    def picture(self, name: str, folder: str, source: str) -> str | None:
        """The picture called `name`, with or without its suffix. Of several, the one that lies most like `folder`."""
        options = self._placed.get((place_of(folder), bare(name))) or [
            picture
            for picture in self._named.get(bare(name), ())
            if len({split_of(folder), split_of(folder_of(picture))} - {None}) < 2
        ]
        if len(options) < 2:
            return options[0] if options else None
        ranked = sorted(((_likeness(picture, name, folder), picture) for picture in options), reverse=True)
        best, *rivals = [picture for likeness, picture in ranked if likeness == ranked[0][0]]
        for rival in rivals:
            if not filecmp.cmp(self.root / rival, self.root / best, shallow=False):
                raise InputError(f"{self.root / source}: {name} could be {rival} or {best}. Rename or remove one.")
        return best


def _likeness(picture: str, name: str, folder: str) -> tuple[int, ...]:
    """Greater for the likelier picture. VOC's masks and KITTI's right-hand frames are named as the pictures are."""
    where = folder_of(picture)
    ours, theirs = set(place_of(folder)), set(place_of(where))
    same_split = split_of(where) == split_of(folder)
    return (
        same_split,
        len(ours & theirs),
        -len(theirs - ours),
        where == folder,
        folded(name_of(picture)) == folded(name),
    )


def _files_under(root: Path) -> list[str]:
    """Follows links, and passes over hidden files, macOS's leavings and run folders."""
    files: list[str] = []
    pending: list[tuple[str, tuple[Path, ...]]] = [("", ())]
    while pending:
        folder, above = pending.pop()
        if (real := (root / folder).resolve()) in above or any(real in each.parents for each in above):
            continue
        with os.scandir(real) as scan:
            entries = [entry for entry in scan if entry.name[0] != "." and entry.name != "__MACOSX"]
        if folder and any(entry.name in _RUN_FILES for entry in entries):
            continue
        for entry in entries:
            if entry.is_dir():
                pending.append((f"{folder}{entry.name}/", (*above, real)))
            elif entry.is_file() or entry.is_symlink():
                files.append(folder + entry.name)
        if len(files) > MAX_FILES:
            raise InputError(f"{root}: past the limit of {MAX_FILES:,} files. Give the data set's own folder.")
    return files
