"""The folder that `detect` writes: boxes.json, drawn copies and labels."""

import json
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from compress.data.boxes import Detections
from compress.data.pictures import Size
from compress.errors import InputError
from compress.media.label_files import COCO_FILE, YOLO_CLASSES, as_coco, as_yolo, yolo_file
from compress.system.files import read_text
from compress.system.names import printable
from compress.system.outputs import Outputs
from pipelines.arguments.sources import MARK, Source

BOXES = "boxes.json"
_KEYS = ["model", "threshold", "pictures", "videos", "unread"]


def open_folder(folder: Path) -> Outputs:
    """A boxes.json from before there were manifests is taken as ours, with the copies that it lists."""
    outputs = Outputs(folder)
    with suppress(InputError, ValueError, TypeError, KeyError, RecursionError):
        if not outputs.owns(BOXES) and list(document := json.loads(read_text(folder / BOXES))) == _KEYS:
            drawn = {Path(entry["drawn"]).name for entry in (*document["pictures"], *document["videos"])}
            copies = [path.relative_to(folder) for path in folder.rglob(f"*{MARK}.*") if path.name in drawn]
            outputs.adopt([BOXES, *copies])
    return outputs


def check_folder(outputs: Outputs, sources: Sequence[Source], labels: str | None) -> None:
    stills = [source for source in sources if not source.is_video]
    if labels and not stills:
        raise InputError(f"--labels={labels} is for pictures. Give some, or leave it out: {BOXES} has a video's boxes.")
    names = [yolo_file(source.place) if labels == "yolo" else source.place for source in stills] if labels else []
    for name, count in Counter(str(name).casefold() for name in names).most_common(1):
        if count > 1:
            raise InputError(f"--labels={labels}: two pictures would share the name {name}. Rename one of them.")
    label_files = {"yolo": [YOLO_CLASSES, *map(str, names)], "coco": [COCO_FILE], None: []}[labels]
    outputs.check([BOXES, *label_files])


def write_labels(
    outputs: Outputs, kind: str, read: Sequence[tuple[Source, Size, Detections]], classes: Sequence[str], model: str
) -> None:
    if kind == "coco":
        pictures = [(printable(source.place), size, found) for source, size, found in read]
        outputs.write(COCO_FILE, as_coco(pictures, classes, model), is_data=True)
        return
    outputs.write(YOLO_CLASSES, "".join(f"{name or '???'}\n" for name in classes), is_data=True)
    for source, size, found in read:
        outputs.write(yolo_file(source.place), as_yolo(found, size), is_data=True)
