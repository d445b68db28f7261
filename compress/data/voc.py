"""PASCAL VOC's XML files, one for each picture."""

import re
from collections.abc import Sequence
from pathlib import PureWindowsPath
from xml.etree.ElementTree import Element

from compress.data.dataset import Label
from compress.data.listing import Listing
from compress.data.reading import MAX_LABEL_BYTES, Reading, frame_of, mark, number, parse_xml, rotated
from compress.errors import InputError
from compress.system.files import read_text

_VOC_ITSELF = re.compile(r"VOC ?20\d\d", re.IGNORECASE)


def read(listing: Listing, files: Sequence[str]) -> Reading:
    """Where a file does not say who wrote it, it counts from 1 as the format lays down, unless any such has a 0."""
    reading = Reading(listing, "voc", files)
    origins = dict(reading.each(files, lambda file: (file, _read_file(reading, file))))
    unsaid = (label.box for entry in reading.entries if origins[entry.source] != 1 for label in entry.labels)
    usual = 0 if any(0 in box for box in unsaid) else 1
    for i, entry in enumerate(reading.entries):
        if (usual if origins[entry.source] is None else origins[entry.source]) == 1:
            reading.entries[i] = entry._replace(labels=list(map(_from_one, entry.labels)))
    return reading


def _read_file(reading: Reading, file: str) -> int | None:
    """Adds its boxes as they are written. Gives the number that it counts pixels from, if that can be told."""
    path = reading.listing.root / file
    text = read_text(path, MAX_LABEL_BYTES)
    if not reading.listing.has_namesake(file) and "<object" not in text.lower():
        return None
    root = parse_xml(text, path)
    if root.tag not in ("annotation", "annotations") and root.find("object") is None:
        raise InputError(f"{path}: it holds <{root.tag}>, not VOC's <annotation>. Export the labels as PASCAL VOC.")
    objects = enumerate(root.iter("object"), 1)
    labels = reading.each(objects, lambda each: _label(reading, each[1], f"{path} object {each[0]}", file))
    frame = frame_of(root.findtext("size/width"), root.findtext("size/height"), str(path))
    reading.add(file, labels, frame, PureWindowsPath(root.findtext("filename", "").strip()).name)
    return _origin(root)


def _origin(root: Element) -> int | None:
    """Labelling tools count from 0, and leave a <path> or a <database> of their own. Roboflow's may be either."""
    database = root.findtext("source/database", "").strip()
    if _VOC_ITSELF.search(database):
        return 1
    if database or root.find("path") is not None:
        return None if "roboflow" in database.lower() else 0
    return 1 if _VOC_ITSELF.fullmatch(root.findtext("folder", "").strip()) else None


def _from_one(label: Label) -> Label:
    """VOC counts pixels from 1 and includes the last, so the lesser of two edges is one too far."""
    left, top, right, bottom = label.box
    box = (left - (left < right), top - (top < bottom), right - (right < left), bottom - (bottom < top))
    return Label(label.name, box, label.difficult)


def _label(reading: Reading, element: Element, where: str, file: str) -> Label:
    if not (name := element.findtext("name", "").strip()):
        raise InputError(f"{where}: it has no <name>. Give it its class, or remove it.")
    if (box := element.find("bndbox")) is None:
        raise InputError(f"{where}: it has no <bndbox>. Export the labels as upright boxes.")
    left, top, right, bottom = (
        number(box.findtext(corner), where, f"<{corner}>") for corner in ("xmin", "ymin", "xmax", "ymax")
    )
    edges = (left, top, right, bottom)
    if (attributes := element.find("attributes")) is not None:  # CVAT's
        degrees = number(attributes.findtext("attribute[name='rotation']/value") or 0, where, "rotation")
        edges = rotated(reading, edges, degrees, file)
    return Label(name, edges, mark(element.findtext("difficult"), where, "<difficult>"))
