"""The files under a data set's folder, and which picture a label file speaks of.

Files are named by their paths from that folder, as text with forward slashes.
"""

import filecmp
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from compress.data.pictures import SUFFIXES, UNREAD
from compress.errors import InputError
from compress.system.outputs import written_files

MAX_FILES = 2_000_000
_SPLITS = {"training": "train", "valid": "val", "validation": "val", "testing": "test"}
# Words that say what kind of file a folder holds, and not which pictures.
_KIND = r"(?:jpeg|png)?(?:images?|imgs?|pictures|photos|labels?|annotations?|annots|anns?|xmls?)(?:_2)?"
_KIND_WORD = re.compile(_KIND)
_SPLIT = r"(trainval|train(?:ing)?|val(?:id(?:ation)?)?|test(?:ing)?)"
_SPLIT_WORD = re.compile(rf"(?:.*[-_. ])?{_SPLIT}\d*(?:[-_ ]?(?:data|set|dataset|split|{_KIND}))?")
_SPLIT_AND_KIND = re.compile(rf"{_SPLIT}[-_ ]?{_KIND}")
# What version 0.4.0, which kept no manifest, wrote in a run folder that could be taken for data.
_OLD_RUN_FILE = re.compile(
    r"flags\.txt|report\.json|splits/(train|tune|scored)\.txt|weights/\w+\.json"
    r"|stages/(finished\.json|[a-z]+-[0-9a-f]{12}-[^/]+/.*)"
)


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
    """train, val, test or trainval, for names such as Valid, val2017, instances_train and Validation_Images."""
    match = _SPLIT_WORD.fullmatch(name.lower())
    return _SPLITS.get(match[1], match[1]) if match else None


@cache
def place_of(folder: str) -> tuple[str, ...]:
    """What a folder of pictures has in common with the folder of their labels."""
    parts = [part for part in folded(folder).split("/") if part.strip(".") and not _KIND_WORD.fullmatch(part)]
    parts = [match[1] if (match := _SPLIT_AND_KIND.fullmatch(part)) else part for part in parts]
    return tuple(_SPLITS.get(part, part) for part in parts)


@cache
def split_of(folder: str) -> str | None:
    """The split that the innermost such folder is named for."""
    return next(filter(None, map(split_named, reversed(folder.split("/")))), None)


class Listing:
    def __init__(self, root: Path, files: Iterable[str]) -> None:
        self.root, self.all = root, sorted(set(files))
        self._by_suffix: dict[str, list[str]] = defaultdict(list)
        for file in self.all:
            self._by_suffix[suffix_of(file)].append(file)
        self.pictures = self.files(*SUFFIXES)
        self._named: dict[str, list[str]] = defaultdict(list)
        self._placed: dict[tuple[tuple[str, ...], str], list[str]] = defaultdict(list)
        self.unread = {folded(stem_of(picture)): picture for picture in self.files(*UNREAD)}
        for picture in self.pictures:
            self._named[name := bare(picture)].append(picture)
            self._placed[place_of(folder_of(picture)), name].append(picture)

    def files(self, *suffixes: str) -> list[str]:
        return sorted(file for suffix in suffixes for file in self._by_suffix.get(suffix, ()))

    def real(self, file: str) -> Path:
        """An absolute path, with no link in the part that is the set's folder."""
        return Path(os.path.normpath(self.root.resolve() / file))

    def name(self, real: Path) -> str:
        """The reverse of `real`."""
        return os.path.relpath(real, self.root.resolve())

    def head(self, file: str, count: int = 4096) -> str:
        """The start of a file, to tell its format by. A file that cannot be read has none."""
        try:
            with (self.root / file).open("rb") as opened:
                return opened.read(count).decode(errors="ignore").replace("\0", "")  # UTF-16 is refused by name later.
        except OSError:
            return ""

    def has_namesake(self, file: str) -> bool:
        """Whether some picture is named as this label file is."""
        return (name := bare(stem_of(file))) in self._named or name in self.unread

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


def files_under(root: Path) -> list[str]:
    """Follows links, and passes over hidden files, macOS's leavings and the files that we wrote."""
    files = _walk(root)
    ours = {path.relative_to(root).as_posix() for path in written_files(root)} | _old_outputs(files)
    return [file for file in files if file not in ours]


def _old_outputs(files: list[str]) -> set[str]:
    """Version 0.4.0's run folders, known by their three lists, and `detect`'s drawn copies, by their boxes.json."""
    present, found = set(files), set[str]()
    for file in files:
        if f"/{file}".endswith("/splits/scored.txt") and f"{folder_of(file)}/tune.txt" in present:
            run = file.removesuffix("splits/scored.txt")
            found.update(each for each in files if each.startswith(run) and _OLD_RUN_FILE.fullmatch(each, len(run)))
        elif name_of(file) == "boxes.json":
            out = file.removesuffix("boxes.json")
            found.update(each for each in files if each.startswith(out) and each.endswith(".boxes.jpg"))
    return found


def _walk(root: Path) -> list[str]:
    files: list[str] = []
    pending: list[tuple[str, tuple[Path, ...]]] = [("", ())]
    while pending:
        folder, above = pending.pop()
        if (real := (root / folder).resolve()) in above or any(real in each.parents for each in above):
            continue
        with os.scandir(real) as scan:
            entries = [entry for entry in scan if entry.name[0] != "." and entry.name != "__MACOSX"]
        for entry in entries:
            if entry.is_dir():
                pending.append((f"{folder}{entry.name}/", (*above, real)))
            elif entry.is_file() or entry.is_symlink():
                files.append(folder + entry.name)
        if len(files) > MAX_FILES:
            raise InputError(f"{root}: past the limit of {MAX_FILES:,} files. Give the data set's own folder.")
    return files
