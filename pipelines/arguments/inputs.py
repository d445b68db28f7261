"""Opening the models and data that a command was given."""

from pathlib import Path

from compress.data.dataset import Dataset, Sample
from compress.data.formats import open_dataset
from compress.data.splits import select, with_splits
from compress.errors import InputError
from compress.lite.export import export
from compress.lite.inspection import read_model
from compress.models.weights import load_weights
from flags.shared import DataFlags


def model_file(path: Path) -> bytes:
    """A .tflite file's bytes. Weights are exported first, so that every figure comes from a real file."""
    return export(load_weights(path)) if path.suffix.lower() in (".npz", ".json") else read_model(path)


def scored_data(flags: DataFlags) -> tuple[Dataset, str, tuple[Sample, ...]]:
    """The data set, the name of the split to score, and its samples."""
    if flags.data is None:
        raise InputError("--data is missing. Give the folder of labelled pictures to score on.")
    data = with_splits(open_dataset(flags.data, flags.classes))
    split = flags.split or "val"
    return data, split, select(data, split)
