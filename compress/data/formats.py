"""Opening a data set, whose format is recognised from its layout."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from compress.data import kitti, voc
from compress.data.dataset import Dataset
from compress.errors import InputError


def open_dataset(root: Path, classes: Sequence[str] = ()) -> Dataset:
    """The set under `root`, keeping `classes` (by default all; for KITTI its three)."""
    if not root.is_dir():
        raise InputError(f"{root}: no such folder. Give the folder that holds the pictures and their labels.")
    if not (root / "training" / "image_2").is_dir() and not (root / "JPEGImages").is_dir():
        raise InputError(f"{root}: no training/image_2 or JPEGImages in it. Give a KITTI or VOC data set.")
    data = voc.read(root) if (root / "JPEGImages").is_dir() else kitti.read(root)
    known = {label.name for sample in data.samples for label in sample.labels} | set(data.classes)
    if unknown := [name for name in classes if name not in known]:
        raise InputError(f"{root} has no class {unknown[0]!r}. Its classes are {', '.join(sorted(known))}.")
    return replace(data, classes=tuple(classes) or data.classes)
