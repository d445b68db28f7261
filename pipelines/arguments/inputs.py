"""Opening the models and data that a command was given."""

from pathlib import Path
from typing import NamedTuple

from compress.data.dataset import Dataset, Sample
from compress.data.formats import open_dataset
from compress.data.partition import to_score
from compress.data.seen import Seen
from compress.data.splits import select, with_splits
from compress.errors import InputError
from compress.lite.export import export
from compress.lite.inspection import read_model
from compress.models.weights import load_weights
from flags.shared import DataFlags


class Scored(NamedTuple):
    data: Dataset
    split: str
    samples: tuple[Sample, ...]
    notes: tuple[str, ...]  # how many pictures were left out, and why


def model_file(path: Path) -> bytes:
    """A .tflite file's bytes. Weights are exported first, so that every figure comes from a real file."""
    return export(load_weights(path)) if path.suffix.lower() in (".npz", ".json") else read_model(path)


def open_data(flags: DataFlags) -> Dataset:
    """The set that --data names, with a `train` and a `val`."""
    if flags.data is None:
        raise InputError("--data is missing. Give the folder of labelled pictures to score on.")
    return with_splits(open_dataset(flags.data, flags.classes, flags.unlabelled))


def pictures_to_score(flags: DataFlags, seen: Seen) -> Scored:
    """What --data and --split name, less the pictures that a model has `seen` and the copies of training pictures."""
    data, split = open_data(flags), flags.split or "val"
    return Scored(data, split, *to_score(data, split, seen))


def scored_data(flags: DataFlags) -> tuple[Dataset, str, tuple[Sample, ...]]:
    """The data set, the name of the split to score, and all its samples."""
    data, split = open_data(flags), flags.split or "val"
    return data, split, select(data, split)
