"""`squeezedet inspect`."""

import json
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from compress.data import statistics
from compress.data.anchors import shape_iou
from compress.data.boxes import sizes
from compress.data.dataset import IGNORED, Dataset, Sample
from compress.data.fitting import Shapes
from compress.data.formats import survey
from compress.data.pictures import Size, check_picture, picture_size
from compress.data.splits import select, with_splits
from compress.errors import InputError
from compress.lite.runner import cores
from compress.models.graph import stride
from compress.models.squeezedet import graph
from compress.reports.tables import Row
from compress.system.files import write
from flags.inspect import InspectFlags
from pipelines.report import data_page
from pipelines.terminal import bar

_SMALLEST = 8  # input pixels: half a cell of the head


def main(flags: InspectFlags, arguments: list[str]) -> int:
    if arguments or flags.data is None:
        raise InputError("inspect takes a folder of labelled pictures. Give it as --data=DIR.")
    data, faults = survey(flags.data, flags.classes)
    data = with_splits(data) if data.samples else data
    samples = select(data, flags.split) if flags.split else data.samples
    measured = _measured(samples, flags.decode, faults)
    for name in filter(data.splits.__contains__, statistics.USUAL_SPLITS):
        try:
            select(data, name)
        except InputError as error:
            faults.append(str(error))

    readable = [sample for sample in samples if sample.id in measured]
    fitted, boxes = _fitted(flags, data, readable, measured)
    page = (flags.out or Path("runs") / data.root.resolve().name) / "inspect.html"
    document: Row = {
        "name": data.root.resolve().name,
        "format": data.format,
        "metric": data.metric,
        "images": len(samples),
        "splits": {name: len(ids) for name, ids in data.splits.items()},
        "picture_sizes": {"{}x{}".format(*size): count for size, count in Counter(measured.values()).most_common()},
        "classes": statistics.class_counts(data, samples),
        "objects_per_picture": statistics.objects_per_picture(samples, data.classes),
        "fitted": fitted,
        "faults": list(dict.fromkeys(faults)),
        "mended": list(data.mended),
        "concerns": [*statistics.concerns(data), *_too_small(boxes)],
        "page": str(page),
    }
    write(page, data_page.as_html(document, boxes, readable, data.classes))
    print(json.dumps(document, indent=1) if flags.json else data_page.as_plain_text(document))
    if count := len(document["faults"]):
        raise InputError(document["faults"][0] + (f" {page} lists all {count:,} faults." if count > 1 else ""))
    return 0


def _measured(samples: Sequence[Sample], decode: bool, faults: list[str]) -> dict[str, Size]:
    """The size of each picture that can be read, by id. The others are added to `faults`."""

    def measure(sample: Sample) -> Size | None:
        try:
            if decode:
                check_picture(sample.path)
            return picture_size(sample.path)
        except InputError as error:
            broken.append(str(error))
            return None

    broken: list[str] = []
    with ThreadPoolExecutor(cores() if decode else 1) as pool:
        found = list(bar("checking pictures", pool.map(measure, samples), len(samples)))
    faults += sorted(broken)
    return {sample.id: size for sample, size in zip(samples, found, strict=True) if size}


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
    shapes = Shapes(basis, data.classes)
    input_size = flags.input_size or shapes.input_size(stride(graph(1, "same")))
    anchors = flags.anchors or shapes.anchors(input_size)
    boxes = np.concatenate(list(shares.values())) * input_size
    fit = shape_iou(boxes, np.array(anchors, float)).max(1)
    return {"input_size": input_size, "anchors": anchors, "mean_iou": float(fit.mean())}, boxes


def _too_small(boxes: np.ndarray) -> list[str]:
    count = int((boxes.min(1) < _SMALLEST).sum())
    line = f"Objects with a side under {_SMALLEST} input pixels, and so hard to find: {count:,} of {len(boxes):,}."
    return [line] if count else []
