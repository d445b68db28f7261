"""labelme's JSON files, one for each picture."""

import math
from collections.abc import Sequence
from pathlib import PureWindowsPath
from typing import Any

from compress.data.dataset import Label
from compress.data.listing import Listing, folder_of
from compress.data.reading import Reading, frame_of, hull, mark, number, parse_json
from compress.errors import InputError
from compress.system.files import read_text

_MAX_BYTES = 200_000_000  # The picture itself may be inside.
_WITHOUT_AREA = ("point", "points", "line")


def label_files(listing: Listing) -> list[str]:
    def is_one(file: str) -> bool:
        named = listing.has_namesake(file)
        return '"shapes"' in listing.head(file) or (named and '"shapes"' in listing.head(file, _MAX_BYTES))

    found = set(filter(is_one, files := listing.files(".json")))
    folders = set(map(folder_of, found))  # Beside those, one that was emptied or cut short must not go unnoticed.
    return [file for file in files if file in found or (folder_of(file) in folders and listing.has_namesake(file))]


def read(listing: Listing, files: Sequence[str]) -> Reading:
    reading = Reading(listing, "labelme", files)
    reading.each(files, lambda file: _read_file(reading, file))
    return reading


def _read_file(reading: Reading, file: str) -> None:
    path = reading.listing.root / file
    document = parse_json(read_text(path, _MAX_BYTES), path)
    shapes = document.get("shapes") if isinstance(document, dict) else None
    if not isinstance(shapes, list) or not all(isinstance(shape, dict) for shape in shapes):
        raise InputError(f'{path}: it has no list of "shapes", as labelme\'s files do. Save it from labelme again.')
    labels = reading.each(enumerate(shapes, 1), lambda each: _label(reading, each[1], f"{path} shape {each[0]}", file))
    frame = frame_of(document.get("imageWidth"), document.get("imageHeight"), str(path))
    reading.add(file, list(filter(None, labels)), frame, PureWindowsPath(str(document.get("imagePath") or "")).name)


def _label(reading: Reading, shape: dict[str, Any], where: str, file: str) -> Label | None:
    kind, points = shape.get("shape_type") or "polygon", shape.get("points")
    if kind in _WITHOUT_AREA:
        reading.mend("Points and lines, which have no box, passed over", file)
        return None
    if shape.get("label") is None or not (name := str(shape["label"]).strip()):
        raise InputError(f'{where}: it has no "label". Give it its class, or remove it.')
    if not isinstance(points, list) or len(points) < 2 or not all(isinstance(p, list) and len(p) == 2 for p in points):
        raise InputError(f'{where}: "points" is not two or more pairs of x and y. Correct it, or remove the shape.')
    values = [number(value, where, "a point") for point in points for value in point]
    if kind == "circle":  # Its centre, and a point on it.
        (x, y), radius = values[:2], math.dist(values[:2], values[2:4])
        values = [x - radius, y - radius, x + radius, y + radius]
    if kind not in ("rectangle", "mask"):
        reading.mend("Polygons, read as the boxes around them", file)
    return Label(name, hull(values), mark(shape.get("difficult"), where, "difficult"))
