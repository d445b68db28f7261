"""CVAT's own XML, for images or for a video's frames: one file for many pictures."""

import math
import re
from collections import defaultdict
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from compress.data.dataset import Label
from compress.data.listing import Listing, split_named
from compress.data.reading import Box, Reading, frame_of, hull, mark, number, parse_xml, rotated
from compress.errors import InputError
from compress.system.files import read_text

_MAX_BYTES = 500_000_000
_START = re.compile(r"<annotations\b[^>]*>.*?<(version|meta|track|image\s)", re.IGNORECASE | re.DOTALL)
_WITH_AREA = ("box", "polygon", "polyline", "ellipse", "mask")


def label_files(listing: Listing) -> list[str]:
    unnamed = (file for file in listing.files(".xml") if not listing.has_namesake(file))
    return [file for file in unnamed if _START.search(listing.head(file))]


def read(listing: Listing, files: Sequence[str]) -> Reading:
    reading = Reading(listing, "cvat", files)
    reading.each(files, lambda file: _read_file(reading, file))
    return reading


def _read_file(reading: Reading, file: str) -> None:
    path = reading.listing.root / file
    root = parse_xml(read_text(path, _MAX_BYTES), path)
    reading.keep_apart(name.text or "" for name in root.iterfind("meta//labels/label/name"))

    def add(name: str, shapes: list[Element], frame: tuple[float, float] | None, subset: str = "") -> None:
        where = f"{path} image {name}"
        labels = reading.each(shapes, lambda shape: _label(reading, shape, where, file))
        reading.add_listed(file, name, list(filter(None, labels)), frame, where, split_named(subset))

    def read_image(image: Element) -> None:
        if not (name := image.get("name", "").strip()):
            raise InputError(f"{path}: an <image> has no name. Name its picture.")
        frame = frame_of(image.get("width"), image.get("height"), f"{path} image {name}")
        add(name, list(image), frame, image.get("subset", ""))

    reading.each(root.findall("image"), read_image)
    frames = defaultdict(list)
    for track in root.findall("track"):
        for shape in track:
            if not mark(shape.get("outside"), f"{path} track {track.get('id')}", "outside"):
                shape.set("label", track.get("label", ""))
                frames[int(number(shape.get("frame"), f"{path} track {track.get('id')}", "frame"))].append(shape)
    size = frame_of(root.findtext("meta//original_size/width"), root.findtext("meta//original_size/height"), str(path))
    reading.each(sorted(frames), lambda frame: add(f"frame_{frame:06d}", frames[frame], size))


def _label(reading: Reading, shape: Element, where: str, file: str) -> Label | None:
    if shape.tag not in _WITH_AREA:
        reading.mend("Tags, points and other marks that have no box, passed over", file)
        return None
    if not (name := shape.get("label", "").strip()):
        raise InputError(f"{where}: a <{shape.tag}> has no label. Give it its class, or remove it.")
    if shape.tag != "box":
        reading.mend("Polygons, read as the boxes around them", file)
    difficult = mark(shape.findtext("attribute[@name='difficult']"), where, "difficult")
    return Label(name, _box(reading, shape, where, file), difficult)


def _box(reading: Reading, shape: Element, where: str, file: str) -> Box:
    def values(*names: str) -> list[float]:
        return [number(shape.get(name), where, f"{name} of a <{shape.tag}>") for name in names]

    degrees = number(shape.get("rotation") or 0, where, "rotation")
    if shape.tag == "box":
        left, top, right, bottom = values("xtl", "ytl", "xbr", "ybr")
        return rotated(reading, (left, top, right, bottom), degrees, file)
    if shape.tag == "mask":
        left, top, width, height = values("left", "top", "width", "height")
        return left, top, left + width, top + height
    if shape.tag == "ellipse":
        x, y, rx, ry = values("cx", "cy", "rx", "ry")
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        across, down = math.hypot(rx * cos, ry * sin), math.hypot(rx * sin, ry * cos)
        return x - across, y - down, x + across, y + down
    points = [number(value, where, "a point") for value in re.split("[,;]", shape.get("points", "").strip("; "))]
    if len(points) < 4 or len(points) % 2:
        raise InputError(f"{where}: the points of a <{shape.tag}> are not x,y;x,y. Correct them, or remove it.")
    return hull(points)
