"""A model's detections as labels that training tools read."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from compress.data.boxes import Detections, centres, sizes
from compress.data.pictures import Size
from compress.lite.interface import NO_CLASS

YOLO_CLASSES, COCO_FILE = "classes.txt", "annotations.json"


def yolo_file(picture: Path) -> Path:
    return "labels" / picture.with_suffix(".txt")


def as_yolo(found: Detections, size: Size) -> str:
    """A line for each box: its class's number, then its centre and size in fractions of the picture's sides."""
    rows = zip(found.labels, centres(found.boxes) / size, sizes(found.boxes) / size, strict=True)
    return "".join(
        f"{label} {x:.6f} {y:.6f} {width:.6f} {height:.6f}\n"
        for label, (x, y), (width, height) in rows
        if min(width, height) > 0
    )


def as_coco(pictures: Sequence[tuple[str, Size, Detections]], classes: Sequence[str], model: str) -> str:
    """`pictures` holds each one's name, size and detections. Ids count from 1."""
    images: list[dict[str, Any]] = []
    annotations: list[dict[str, Any]] = []
    for name, (width, height), found in pictures:
        images.append({"id": len(images) + 1, "file_name": name, "width": width, "height": height})
        found = found[sizes(found.boxes).min(1) > 0]
        for corners, size, label, score in zip(
            found.boxes.tolist(), sizes(found.boxes).tolist(), found.labels.tolist(), found.scores.tolist(), strict=True
        ):
            box = {"bbox": [round(value, 2) for value in (*corners[:2], *size)], "area": round(size[0] * size[1], 2)}
            ids = {"id": len(annotations) + 1, "image_id": len(images), "category_id": label + 1}
            annotations.append(ids | box | {"iscrowd": 0, "score": round(score, 5)})
    categories = [{"id": i + 1, "name": name} for i, name in enumerate(classes) if name not in NO_CLASS]
    info = {"description": f"Model-labelled, by {model}"}
    return json.dumps({"info": info, "images": images, "annotations": annotations, "categories": categories}) + "\n"
