"""What the reader of a format finds: labels as their files state them, and faults."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from compress.data.dataset import Label
from compress.data.listing import Listing, folder_of, stem_of
from compress.errors import InputError

MAX_LABEL_BYTES = 10_000_000  # of a file that describes one picture
Item = TypeVar("Item")
Result = TypeVar("Result")


class Entry(NamedTuple):
    picture: str
    source: str  # the file that holds its labels
    labels: Sequence[Label]
    frame: tuple[float, float] | None = None  # the width and height that the labels were drawn on, if stated


@dataclass
class Reading:
    listing: Listing
    format: str
    files: Sequence[str]
    entries: list[Entry] = field(default_factory=list)
    splits: dict[str, list[str]] = field(default_factory=dict)  # those that the labels declare, as pictures' paths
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
            f"{what}: {count:,} ({'first: ' * (count > 1)}{self._examples[what]})."
            for what, count in self._mends.items()
        )

    def each(self, items: Iterable[Item], read: Callable[[Item], Result]) -> list[Result]:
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
            raise InputError(
                f"{self.listing.root / file}: there is no picture called {stem_of(file)} for these labels. "
                "Add it, as JPEG, PNG, BMP, WebP or TIFF, or remove this file."
            )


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


def hull(points: Sequence[float]) -> tuple[float, float, float, float]:
    """The box around a polygon given as x, y, x, y, ..."""
    return min(points[::2]), min(points[1::2]), max(points[::2]), max(points[1::2])
