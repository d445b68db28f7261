"""Opening the data that a command was given."""

from compress.data.dataset import Dataset, Sample
from compress.data.formats import open_dataset
from compress.data.splits import select, with_splits
from compress.errors import InputError
from flags.shared import DataFlags


def open_data(flags: DataFlags) -> Dataset:
    """The set that --data names, with a `train` and a `val`."""
    if flags.data is None:
        raise InputError("--data is missing. Give the folder of labelled pictures to score on.")
    return with_splits(open_dataset(flags.data, flags.classes, flags.unlabelled))


def scored_data(flags: DataFlags) -> tuple[Dataset, str, tuple[Sample, ...]]:
    """The data set, the name of the split to score, and all its samples."""
    data, split = open_data(flags), flags.split or "val"
    return data, split, select(data, split)
