"""Opening the data that a command was given."""

from compress.data.dataset import Dataset
from compress.data.formats import open_dataset
from compress.data.splits import with_splits
from compress.errors import InputError
from flags.shared import DataFlags


def open_data(flags: DataFlags) -> Dataset:
    """The set that --data names, with a `train` and a `val`."""
    if flags.data is None:
        raise InputError("--data is missing. Give the folder of labelled pictures to score on.")
    return with_splits(open_dataset(flags.data, flags.classes, flags.unlabelled))
