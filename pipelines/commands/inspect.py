"""`squeezedet inspect`."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from compress.data import statistics
from compress.data.anchors import shape_iou
from compress.data.boxes import sizes
from compress.data.dataset import IGNORED, Dataset, Sample
from compress.data.fingerprints import fingerprints
from compress.data.fitting import Shapes
from compress.data.formats import survey
from compress.data.location import data_name
from compress.data.pictures import Size, picture_size
from compress.data.splits import select, with_splits
from compress.errors import InputError
from compress.reports.tables import Row
from compress.stages.settings import Start
from compress.stages.start import geometry_for
from compress.system.names import printable, shown
from compress.system.outputs import Outputs
from flags.inspect import InspectFlags
from pipelines.report import data_page

_PAGE = "inspect.html"
_SMALLEST = 8  # input pixels: half a cell of the head


def main(flags: InspectFlags, arguments: list[str]) -> int:
    if arguments or flags.data is None:
        raise InputError("inspect takes a folder of labelled pictures. Give it as --data=DIR.")
    outputs = Outputs(flags.out or Path("runs") / data_name(flags.data))
    outputs.check([_PAGE])
    data, faults = survey(flags.data, flags.classes, flags.unlabelled)
    data = with_splits(data) if data.samples else data
    samples = select(data, flags.split) if flags.split else data.samples
    measured = _measured(samples, flags.decode, faults)
    for name in filter(data.splits.get, statistics.USUAL_SPLITS):
        try:
            select(data, name)
        except InputError as error:
            faults.append(str(error))

    readable = [sample for sample in samples if sample.id in measured]
    fitted, boxes = _fitted(flags, data, readable, measured)
    page, faults = outputs.folder / _PAGE, list(dict.fromkeys(faults))
    document: Row = {
        "name": data.name,
        "format": data.format,
        "metric": data.metric,
        "images": len(samples),
        "splits": {name: len(ids) for name, ids in data.splits.items()},
        "picture_sizes": {"{}x{}".format(*size): count for size, count in Counter(measured.values()).most_common()},
        "classes": statistics.class_counts(data, samples),
        "objects_per_picture": statistics.objects_per_picture(samples, data.classes),
        "fitted": fitted,
        "faults": [_from_the_set(fault, data, flags.data) for fault in faults],
        "mended": list(data.mended),
        "concerns": [*statistics.concerns(data, flags.decode), *_too_small(boxes)],
        "page": shown(page),
    }
    outputs.write(_PAGE, data_page.as_html(document, boxes, readable, data.classes))
    print(json.dumps(document, indent=1) if flags.json else data_page.as_plain_text(document, page))
    if faults:
        raise InputError(faults[0] + (f" {page} lists all {len(faults):,} faults." if faults[1:] else ""))
    return 0


def _from_the_set(message: str, data: Dataset, given: Path) -> str:
    """With no absolute path: files are named from the set's folder."""
    for path in (given, data.root) if given.suffix.lower() == ".zip" else (data.root,):
        if path.is_absolute():
            message = re.sub(rf"(?<!\S){re.escape(printable(path))}", lambda _: data.name, message)
    return message


def _measured(samples: Sequence[Sample], decode: bool, faults: list[str]) -> dict[str, Size]:
    """The size of each picture that can be read, by id. The others are added to `faults`."""
    measured = {}
    whole = fingerprints(samples, strict=False)["grey"].max((1, 2)) > 0 if decode else np.ones(len(samples), bool)
    for sample, is_whole in zip(samples, whole, strict=True):
        try:
            if not is_whole:  # It is black or broken, and this tells which.
                fingerprints([sample])
            measured[sample.id] = picture_size(sample.path)
        except InputError as error:
            faults.append(printable(str(error)))
    return measured


def _fitted(
    flags: InspectFlags, data: Dataset, samples: Sequence[Sample], measured: dict[str, Size]
) -> tuple[Row | None, np.ndarray]:
    """The input size and anchors that suit the training pictures, and every object's size [n, 2] at that input."""
    shares = {}
    for sample in samples:
        boxes, kinds = sample.objects(data.classes)
        if (kinds != IGNORED).any():
            shares[sample.id] = sizes(boxes[kinds != IGNORED]) / measured[sample.id]
    if not shares:
        return None, np.empty((0, 2))
    train = set(data.splits["train"])
    basis = samples if train.isdisjoint(shares) else [sample for sample in samples if sample.id in train]
    start = Start(input_size=flags.input_size, anchors=flags.anchors)
    input_size, _, anchors = geometry_for(start, Shapes(basis, data.classes))
    boxes = np.concatenate(list(shares.values())) * input_size
    fit = shape_iou(boxes, np.array(anchors, float)).max(1)
    return {"input_size": input_size, "anchors": anchors, "mean_iou": float(fit.mean())}, boxes


def _too_small(boxes: np.ndarray) -> list[str]:
    count = int((boxes.min(1) < _SMALLEST).sum())
    line = f"Objects with a side under {_SMALLEST} input pixels, and so hard to find: {count:,} of {len(boxes):,}."
    return [line] if count else []
