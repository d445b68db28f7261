"""What the reader of a format finds: labels as their files state them, and faults."""

import json
import math
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote
from xml.etree import ElementTree

from compress.data.dataset import Label
from compress.data.listing import Listing, folded, folder_of, name_of, split_named, split_of, stem_of, suffix_of
from compress.data.pictures import UNREAD
from compress.errors import InputError
from compress.system.names import printable

MAX_LABEL_BYTES = 10_000_000  # of a file that describes one picture
Box = tuple[float, float, float, float]


class Entry(NamedTuple):
    picture: str
    source: str  # the file that holds its labels
    labels: Sequence[Label]
    frame: tuple[float, float] | None = None  # the width and height that the labels were drawn on, if stated
    said_empty: bool = True  # False if, with no labels, it may only be waiting for them


@dataclass
class Reading:
    listing: Listing
    format: str
    files: Sequence[str]
    entries: list[Entry] = field(default_factory=list)
    splits: dict[str, list[str]] = field(default_factory=dict)  # those that the labels declare, as pictures' paths
    numbered: tuple[str, ...] = ()  # the classes by their numbers, if a model should keep those
    distinct: set[str] = field(default_factory=set)  # names that are classes of their own, whatever their letter case
    real_kitti: bool = False
    faults: list[str] = field(default_factory=list)  # each would lose labels, and so stops a run
    _mends: Counter[str] = field(default_factory=Counter)
    _examples: dict[str, str] = field(default_factory=dict)

    def mend(self, what: str, example: str) -> None:
        """Counts a harmless fault. `what` names its kind and what was done."""
        self._mends[what] += 1
        self._examples.setdefault(what, example)

    def mended(self) -> tuple[str, ...]:
        return tuple(
            f"{printable(what)}: {count:,} ({'first: ' * (count > 1)}{printable(self._examples[what])})."
            for what, count in self._mends.items()
        )

    def each[Item, Result](self, items: Iterable[Item], read: Callable[[Item], Result]) -> list[Result]:
        """`read` of every item that has no fault. Faults are kept, so that one does not hide the next."""
        results = []
        for item in items:
            try:
                results.append(read(item))
            except InputError as error:
                self.faults.append(str(error))
        return results

    def add(
        self, file: str, labels: Sequence[Label], frame: tuple[float, float] | None = None, stated_name: str = ""
    ) -> None:
        """The labels of the picture that is named as `file` is, or else as the file states."""
        for name in filter(None, (stem_of(file), stated_name)):
            if picture := self.listing.picture(name, folder_of(file), file):
                self.entries.append(Entry(picture, file, labels, frame))
                return
        if labels:
            raise self._no_picture(str(self.listing.root / file), name_of(file), f"called {stem_of(file)}")

    def add_listed(
        self,
        file: str,
        stated: str,
        labels: Sequence[Label],
        frame: tuple[float, float] | None,
        where: str,
        split: str | None = None,
        said_empty: bool = False,
    ) -> None:
        """The labels of a picture that `file` names, among many. With no `split`, the file's name gives it."""
        stated, folder = stated.replace("\\", "/"), folder_of(file)
        split = split or split_named(stem_of(file)) or split_of(folder)
        folder = folder if split == split_of(folder) else f"{folder}/{split}"
        for name in (stated, unquote(stated).replace("\\", "/")):  # Label Studio writes parts of web addresses.
            for near in (f"{folder}/{folder_of(name)}".strip("/"), folder_of(name)):
                if picture := self.listing.picture(name_of(name), near, file):
                    self.entries.append(Entry(picture, file, labels, frame, said_empty))
                    if split:
                        self.splits.setdefault(split, []).append(picture)
                    return
        if labels:
            raise self._no_picture(where, name_of(stated), name_of(stated))
        self.mend("Pictures that are listed with no objects and are missing, left out", name_of(stated))

    def keep_apart(self, names: Iterable[str]) -> None:
        """Takes note of one list of classes. Two in it that differ only in letter case are meant to differ."""
        tidied = set(map(tidy, names))
        counts = Counter(map(folded, tidied))
        self.distinct.update(name for name in tidied if counts[folded(name)] > 1)

    def _no_picture(self, where: str, name: str, called: str) -> InputError:
        if unread := self.listing.unread.get(folded(stem_of(name))):
            return InputError(f"{where}: {unread_format(unread)}")
        return InputError(f"{where}: there is no picture {called} for these labels. Add it, or remove them.")


def unread_format(picture: str) -> str:
    return f"{picture} is in {UNREAD[suffix_of(picture)]}, which cannot be read. Convert such pictures to JPEG or PNG."


def tidy(name: str) -> str:
    """A class's name with single spaces, composed accents, and nothing that UTF-8 cannot hold."""
    return unicodedata.normalize("NFC", " ".join(name.split())).encode(errors="backslashreplace").decode()


def parse_json(text: str, path: Path) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid JSON ({error}). Mend it, or export it again.") from None


def parse_xml(text: str, path: Path) -> ElementTree.Element:
    """With its tags in lower case, and without namespaces."""
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise InputError(f"{path}: not well-formed XML ({error}). Mend it, or export it again.") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    return root


def frame_of(width: object, height: object, where: str) -> tuple[float, float] | None:
    """The size that the labels were drawn on, if both sides are stated."""
    if any(side is None or not str(side).strip() for side in (width, height)):
        return None
    return number(width, where, "width"), number(height, where, "height")


def number(value: object, where: str, what: str) -> float:
    """A finite number, which may be written with a decimal comma."""
    try:
        result = float(str(value).replace(",", "."))
    except ValueError:
        result = math.nan
    if not math.isfinite(result):
        found = "missing" if value in (None, "") else f"{str(value)[:40]!r}, not a finite number"
        raise InputError(f"{where}: {what} is {found}. Correct it, or remove the object.")
    return result


def mark(value: object, where: str, what: str) -> bool:
    """A yes or no, such as VOC's `difficult`. Left out, it is no."""
    text = str(value).strip().lower()
    if text in ("true", "yes", "false", "no", "none", "unspecified", ""):
        return text in ("true", "yes")
    return number(text, where, what) != 0


def rotated(reading: Reading, box: Box, degrees: float, file: str) -> Box:
    """The upright box around one that is turned about its centre, as CVAT's are."""
    if not degrees % 180:
        return box
    reading.mend("Rotated boxes, read as the upright boxes around them", file)
    x, y, width, height = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2, abs(box[2] - box[0]), abs(box[3] - box[1])
    cos, sin = abs(math.cos(math.radians(degrees))), abs(math.sin(math.radians(degrees)))
    across, down = (width * cos + height * sin) / 2, (width * sin + height * cos) / 2
    return x - across, y - down, x + across, y + down


def hull(points: Sequence[float]) -> Box:
    """The box around a polygon given as x, y, x, y, ..."""
    return min(points[::2]), min(points[1::2]), max(points[::2]), max(points[1::2])
