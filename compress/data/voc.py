"""PASCAL VOC's XML files."""

from pathlib import Path
from xml.etree import ElementTree

from compress.data.dataset import Dataset, Label, Sample
from compress.data.pictures import SUFFIXES
from compress.data.splits import read_ids
from compress.files import read_text


def read(root: Path) -> Dataset:
    samples = tuple(
        Sample(path.stem, path, _labels(root / "Annotations" / f"{path.stem}.xml"))
        for path in sorted((root / "JPEGImages").iterdir())
        if path.suffix.lower() in SUFFIXES
    )
    classes = tuple(sorted({label.name for sample in samples for label in sample.labels}))
    splits = {path.stem: read_ids(path) for path in sorted((root / "ImageSets" / "Main").glob("*.txt"))}
    return Dataset(root, "voc", "voc_ap", classes, samples, splits)


def _labels(path: Path) -> tuple[Label, ...]:
    labels = []
    for entry in ElementTree.fromstring(read_text(path)).iterfind("object"):
        left, top, right, bottom = (float(entry.findtext(f"bndbox/{t}", "")) for t in ("xmin", "ymin", "xmax", "ymax"))
        box = (left - 1, top - 1, right, bottom)
        labels.append(Label(entry.findtext("name", ""), box, entry.findtext("difficult") == "1"))
    return tuple(labels)
