"""COCO's JSON files, each of which describes many pictures."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from compress.data.dataset import Label
from compress.data.listing import Listing, name_of, split_named
from compress.data.reading import Box, Reading, frame_of, hull, mark, number, parse_json, rotated
from compress.errors import InputError
from compress.system.files import read_text

Record = dict[str, Any]
_USUAL_NAME = re.compile(r"instances.*|.*coco|result|_?annotations", re.IGNORECASE)
_OTHER_TASKS = ("captions_", "person_keypoints_", "stuff_", "panoptic_", "image_info_")


def label_files(listing: Listing) -> list[str]:
    return [file for file in listing.files(".json") if not name_of(file).startswith(_OTHER_TASKS)]


def read(listing: Listing, files: Sequence[str]) -> Reading:
    reading = Reading(listing, "coco", files)
    reading.each(files, lambda file: _read_file(reading, file))
    return reading


def _read_file(reading: Reading, file: str) -> None:
    path = reading.listing.root / file
    if (lists := _lists(path)) is None:
        return
    images, annotations, categories = lists
    by_id, names = _by_id(images, path, "images"), _class_names(categories, path)
    labels: dict[str, list[Label]] = {key: [] for key in by_id}

    def read_annotation(numbered: tuple[int, Record]) -> None:
        where, annotation = f"{path} annotation {numbered[1].get('id', numbered[0])}", numbered[1]
        for key, known, listed in (("image_id", labels, "images"), ("category_id", names, "categories")):
            if _id(annotation.get(key)) not in known:
                raise InputError(f"{where}: {key} {annotation.get(key)} is not in {listed}. Add it, or export again.")
        box = _box(reading, annotation, where, file)
        if isinstance(attributes := annotation.get("attributes"), dict) and attributes.get("rotation"):
            box = rotated(reading, box, number(attributes["rotation"], where, "rotation"), file)
        label = Label(names[_id(annotation["category_id"])], box, _is_crowd(reading, annotation, where, file))
        labels[_id(annotation["image_id"])].append(label)

    def read_image(key: str) -> None:
        image, where = by_id[key], f"{path} image {by_id[key]['id']}"
        if not (stated := str(image.get("file_name") or "").strip()):
            raise InputError(f'{where}: it has no "file_name". Name its picture.')
        reading.add_listed(file, stated, labels[key], frame_of(image.get("width"), image.get("height"), where), where)

    reading.keep_apart(names.values())
    reading.each(enumerate(annotations, 1), read_annotation)
    reading.each(by_id, read_image)


def _is_crowd(reading: Reading, annotation: Record, where: str, file: str) -> bool:
    """CVAT, known by its "attributes", sets iscrowd on every mask, only to say that it is run-length encoded."""
    marks = [key for key in ("iscrowd", "ignore") if annotation.get(key) and mark(annotation[key], where, key)]
    attributes = annotation.get("attributes")
    if marks != ["iscrowd"] or not isinstance(attributes, dict) or not isinstance(annotation.get("segmentation"), dict):
        return bool(marks)
    if any(mark(attributes.get(key), where, key) for key in ("iscrowd", "is_crowd")):
        return True
    reading.mend("Masks that CVAT marked as crowds, read as single objects", file)
    return False


def _lists(path: Path) -> list[list[Record]] | None:
    """A COCO file's images, annotations and categories, or None for JSON of another kind."""
    text = read_text(path)
    named_so = _USUAL_NAME.fullmatch(path.stem) or split_named(path.stem)
    if not named_so and not ('"images"' in text and re.search('"(annotations|file_name)"', text)):
        return None
    document = parse_json(text, path)
    lists = []
    for key in ("images", "annotations", "categories"):
        records: Any = document.get(key) if isinstance(document, dict) else None
        if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
            raise InputError(f'{path}: it has no list of "{key}", as COCO files do. Export the labels as COCO.')
        lists.append(records)
    return lists


def _id(value: object) -> str:
    """Tools write the same id as 7, 7.0 and "7"."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value).strip()


def _by_id(records: list[Record], path: Path, what: str) -> dict[str, Record]:
    by_id: dict[str, Record] = {}
    for record in records:
        if "id" not in record:
            raise InputError(f'{path}: one of its {what} has no "id". Give it one, or export the labels again.')
        if by_id.setdefault(_id(record["id"]), record) != record:
            raise InputError(f"{path}: two {what} have the id {record['id']}. Give each its own.")
    return by_id


def _class_names(categories: list[Record], path: Path) -> dict[str, str]:
    names = {key: record.get("name") for key, record in _by_id(categories, path, "categories").items()}
    for key, name in names.items():
        if name is None or not str(name).strip():
            raise InputError(f'{path}: category {key} has no "name". Give it one.')
    return {key: str(name) for key, name in names.items()}


def _box(reading: Reading, annotation: Record, where: str, file: str) -> Box:
    box, polygons = annotation.get("bbox"), annotation.get("segmentation")
    if isinstance(box, list) and len(box) == 4:
        left, top, width, height = (number(value, where, "a side of bbox") for value in box)
        return left, top, left + width, top + height
    if not box and isinstance(polygons, list) and all(isinstance(polygon, list) for polygon in polygons):
        points = [number(value, where, "a point") for polygon in polygons for value in polygon]
        if len(points) >= 6:
            reading.mend("Polygons, read as the boxes around them", file)
            return hull(points)
    raise InputError(f"{where}: bbox is not [left, top, width, height]. Correct it, or remove the annotation.")
