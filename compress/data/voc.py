"""PASCAL VOC's XML files, one for each picture."""

from collections.abc import Sequence
from pathlib import PureWindowsPath
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from compress.data.dataset import Label
from compress.data.listing import Listing
from compress.data.reading import MAX_LABEL_BYTES, Reading, mark, number
from compress.errors import InputError
from compress.system.files import read_text


def read(listing: Listing, files: Sequence[str]) -> Reading:
    reading = Reading(listing, "voc", files)
    reading.each(files, lambda file: _read_file(reading, file))
    return reading


def _read_file(reading: Reading, file: str) -> None:
    path = reading.listing.root / file
    text = read_text(path, MAX_LABEL_BYTES)
    if not reading.listing.has_namesake(file) and "<object" not in text.lower():
        return
    try:
        root = ElementTree.fromstring(text.lstrip())
    except ElementTree.ParseError as error:
        raise InputError(f"{path}: not well-formed XML ({error}). Mend it, or export it again.") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
    if root.tag not in ("annotation", "annotations") and root.find("object") is None:
        raise InputError(f"{path}: it holds <{root.tag}>, not VOC's <annotation>. Export the labels as PASCAL VOC.")
    objects = enumerate(root.iter("object"), 1)
    labels = reading.each(objects, lambda each: _label(each[1], f"{path} object {each[0]}"))
    sides = [(root.findtext(f"size/{side}") or "").strip() for side in ("width", "height")]
    frame = (number(sides[0], str(path), "<width>"), number(sides[1], str(path), "<height>")) if all(sides) else None
    reading.add(file, labels, frame, PureWindowsPath(root.findtext("filename", "").strip()).name)


def _label(element: Element, where: str) -> Label:
    if not (name := element.findtext("name", "").strip()):
        raise InputError(f"{where}: it has no <name>. Give it its class, or remove it.")
    if (box := element.find("bndbox")) is None:
        raise InputError(f"{where}: it has no <bndbox>. Export the labels as upright boxes.")
    left, top, right, bottom = (
        number(box.findtext(corner), where, f"<{corner}>") for corner in ("xmin", "ymin", "xmax", "ymax")
    )
    # VOC counts pixels from 1 and includes the last, so the lesser of two edges is one too far.
    edges = (left - (left < right), top - (top < bottom), right - (right < left), bottom - (bottom < top))
    return Label(name, edges, mark(element.findtext("difficult"), where, "<difficult>"))
