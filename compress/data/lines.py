"""Label files with an object on each line. KITTI's and YOLO's lie in the same folders, so content tells them apart."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from compress.data.listing import Listing, folder_of
from compress.data.reading import MAX_LABEL_BYTES, number
from compress.errors import InputError
from compress.system.files import read_text

Line = tuple[str, list[str]]  # where it is, and its fields
MOST_SHARE = 1.5  # YOLO's numbers are shares of the picture's sides. Larger ones are pixels.
_LABEL_FOLDER = re.compile(r"(^|/)(labels?(_2)?|annotations?)(/|$)", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_VOTERS = 15
UNKNOWN = "unknown"


def lines_of(path: Path) -> list[Line]:
    """Without blank lines and # comments."""
    rows = enumerate(map(_fields, read_text(path, MAX_LABEL_BYTES).splitlines()), 1)
    return [(f"{path} line {place}", fields) for place, fields in rows if fields and fields[0][:1] != "#"]


def is_number(field: str) -> bool:
    return _NUMBER.fullmatch(field) is not None


def numbers(fields: Sequence[str], where: str) -> list[float]:
    """The fields after the class."""
    try:
        if math.isfinite(sum(values := list(map(float, fields)))):
            return values
    except ValueError:
        pass
    return [number(field, where, f"field {place}") for place, field in enumerate(fields, 2)]


def label_files(listing: Listing) -> dict[str, list[str]]:
    """The label files under the name of their format, "kitti", "yolo" or UNKNOWN. Empty if there are none."""
    folders = defaultdict(list)
    for file in listing.files(".txt"):
        folders[folder_of(file)].append(file)
    # KITTI's calibration files and a detector's results are also named after the pictures, but lie elsewhere.
    beside_pictures = set(map(folder_of, listing.pictures))
    likely = [folder for folder in folders if folder in beside_pictures or _LABEL_FOLDER.search(folder)]
    for choice in (likely, list(folders)):
        votes, files = Counter[str](), []
        for folder in choice:
            named = filter(listing.has_namesake, folders[folder])
            ballots = list(islice(filter(None, (_format_of(listing.root / file) for file in named)), _VOTERS))
            if ballots or choice is likely:
                votes.update(ballots)
                files += [f for f in folders[folder] if listing.has_namesake(f) or _format_of(listing.root / f)]
        if files:
            votes = votes or Counter(filter(None, (_format_of(listing.root / file) for file in files)))
            return {max(("yolo", "kitti", UNKNOWN), key=votes.__getitem__): files}
    return {}


def _fields(line: str) -> list[str]:
    if "," not in line and ";" not in line:
        return line.split()
    fields = re.split(r"\s*;\s*|\s*,\s+|\s+", line.strip(",; \t"))
    # Commas part the fields only where nothing else does. Otherwise they are decimal commas.
    fields = fields[0].split(",") if len(fields) == 1 else [field.replace(",", ".") for field in fields]
    return fields if any(fields) else []


def _format_of(path: Path) -> str | None:
    try:
        lines = lines_of(path)
    except InputError:
        return None
    for _, fields in lines[:3]:
        if len(fields) < 5 or fields[0].endswith(":"):
            continue
        in_pixels = any(is_number(field) and float(field) > 2 for field in fields[1:])
        if not all(map(is_number, fields[-4:])):
            if in_pixels and all(map(is_number, fields[:4])):  # DOTA's, with the class after the corners
                return UNKNOWN
        elif not is_number(fields[0]):
            return "kitti" if len(fields) > 7 else UNKNOWN if in_pixels else "yolo"
        elif in_pixels and len(fields) > 6:  # VisDrone's and MOT's, unless it is KITTI's with a number for a name
            return "kitti" if len(fields) in (15, 16) else UNKNOWN
        else:
            return "yolo"
    return None
