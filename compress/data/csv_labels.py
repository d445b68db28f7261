"""The CSV of Roboflow and of TensorFlow's tutorials: a row for each box, under a header that names the columns."""

import csv
import io
import re
from collections import defaultdict
from collections.abc import Sequence
from itertools import islice

from compress.data.dataset import Label
from compress.data.listing import Listing, name_of
from compress.data.reading import Reading, frame_of, mark, number
from compress.errors import InputError
from compress.system.files import read_text

_CORNERS = ("xmin", "ymin", "xmax", "ymax")
_NEEDED = ("filename", "class", *_CORNERS)
_OTHER_NAMES = {
    **dict.fromkeys(("file", "image", "imagename", "imagepath", "path"), "filename"),
    **dict.fromkeys(("label", "classname", "labelname"), "class"),
}
_HEAD_LINES = 20  # A spreadsheet may have a title above the header.


def label_files(listing: Listing) -> list[str]:
    files = listing.files(".csv")
    return [file for file in files if "xmin" in _plain(listing.head(file)) or name_of(file) == "_annotations.csv"]


def read(listing: Listing, files: Sequence[str]) -> Reading:
    reading = Reading(listing, "csv", files)
    reading.each(files, lambda file: _read_file(reading, file))
    return reading


def _read_file(reading: Reading, file: str) -> None:
    path = reading.listing.root / file
    labels, frames, places = defaultdict[str, list[Label]](list), dict[str, tuple[float, float]](), dict[str, str]()

    def read_row(numbered: tuple[int, list[str]]) -> None:
        where, cells = f"{path} line {numbered[0]}", [cell.strip() for cell in numbered[1]]
        if not any(cells) or list(map(_column, cells)) == columns or (cells[0][:1] == "#" and not any(cells[1:])):
            return
        if any(cells[len(columns) :]):
            raise InputError(
                f"{where}: {len(cells)} fields, but the header has {len(columns)}. Quote any that hold commas."
            )
        row = dict(zip(columns, cells, strict=False))
        if not (picture := row.get("filename")):
            raise InputError(f"{where}: it has no filename. Name its picture, or remove the line.")
        places.setdefault(picture, where)
        frame = frame_of(row.get("width"), row.get("height"), where)
        if frame and frames.setdefault(picture, frame) != frame:
            raise InputError(
                f"{where}: {picture} has another width and height in {places[picture]}. State the picture's."
            )
        if any(map(row.get, _NEEDED[1:])):
            labels[picture].append(_label(row, where))

    try:
        columns, rows = _table(read_text(path), str(path))
    except csv.Error as error:
        raise InputError(f"{path}: not valid CSV ({error}). Mend it, or export it again.") from None
    reading.each(rows, read_row)
    # A row with no box says that its picture is empty.
    reading.each(
        places,
        lambda name: reading.add_listed(file, name, labels[name], frames.get(name), places[name], said_empty=True),
    )


def _table(text: str, where: str) -> tuple[list[str], list[tuple[int, list[str]]]]:
    """The columns, and the rows under them with their line numbers. The separator is the one that parts the header."""
    for delimiter in ",;\t|":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        for cells in islice(reader, _HEAD_LINES):
            if "xmin" in (columns := list(map(_column, cells))):
                for name in _NEEDED:
                    if columns.count(name) != 1:
                        raise InputError(f"{where}: it needs one column called {name}. Name them {','.join(_NEEDED)}.")
                return columns, [(reader.line_num, row) for row in reader]
    raise InputError(f"{where}: it has no header. Start it with the line {','.join(_NEEDED)}.")


def _plain(text: str) -> str:
    return re.sub(r"[\s_-]", "", text).lower()


def _column(cell: str) -> str:
    return _OTHER_NAMES.get(_plain(cell), _plain(cell))


def _label(row: dict[str, str], where: str) -> Label:
    if not (name := row.get("class")):
        raise InputError(f"{where}: it has no class. Give the box one, or remove the line.")
    left, top, right, bottom = (number(row.get(corner), where, corner) for corner in _CORNERS)
    return Label(name, (left, top, right, bottom), mark(row.get("difficult"), where, "difficult"))
