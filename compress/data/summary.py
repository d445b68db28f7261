"""A few lines that say what was read."""

from collections import Counter

from compress.data.dataset import Dataset

FORMAT_NAMES = {
    **{name: f"in {name.upper()} format" for name in ("kitti", "voc", "coco", "yolo", "cvat", "csv")},
    "labelme": "in labelme's format",
    "folders": "in a folder for each class",
    "pictures": "with no labels",
}
_MOST_CLASSES = 12


def what_was_read(data: Dataset) -> list[str]:
    """The pictures, the classes with their counts, the splits, and a line for each kind of thing that was mended."""
    lines = [f"Read {data.name}: {len(data.samples):,} pictures, {FORMAT_NAMES[data.format]}."]
    counts = Counter(label.name for sample in data.samples for label in sample.labels)
    if classes := [f"{name} {counts[name]:,}" for name in data.classes]:
        more = f" and {len(classes) - _MOST_CLASSES:,} more" if classes[_MOST_CLASSES:] else ""
        lines.append(f"Classes: {', '.join(classes[:_MOST_CLASSES])}{more}.")
    if data.splits:
        lines.append(f"Splits: {', '.join(f'{name} {len(ids):,}' for name, ids in data.splits.items())}.")
    return [*lines, *data.mended]
