"""Checking that anyone's detector can be scored on a data set, whose classes may not be its own."""

from compress.data.dataset import Dataset
from compress.errors import InputError
from compress.metrics.scoring import class_map
from compress.reports.rows import ModelFile
from compress.system.progress import say


def check_classes(model: ModelFile, data: Dataset) -> None:
    """Refuses a model with none of the data's classes, and says which of them it cannot find."""
    interface = model.detector().interface
    try:
        found = class_map(interface.labels, data)
    except InputError as error:
        if not interface.named:
            raise InputError(
                f"{model.file}: it has no names for its {len(interface.labels)} classes. "
                "Give them in order, with --class_names."
            ) from None
        raise InputError(f"{model.file}: {error} Or match them with --rename.") from None
    if missing := [name for i, name in enumerate(data.classes) if i not in found]:
        say(f"{model.file} has no class {', '.join(missing)}, which then scores 0. --rename or --classes mends that.")
