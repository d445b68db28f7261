"""Getting anyone's detector ready to be scored on a data set whose classes may not be its own."""

from collections.abc import Sequence
from dataclasses import replace

from compress.data.dataset import Dataset
from compress.errors import InputError
from compress.lite.interface import relabelled
from compress.lite.runner import LiteDetector
from compress.metrics.scoring import class_map
from compress.reports.rows import ModelFile
from compress.system.progress import say


def fitted_to(data: Dataset, model: ModelFile, renames: Sequence[tuple[str, str]]) -> ModelFile:
    """The model with its classes renamed. It says which of the data's classes the model cannot find."""
    if renames:
        model = replace(model, content=relabelled(model.content, dict(renames), model.file))
    classes = LiteDetector(model.content, model.file).classes
    try:
        found = class_map(classes, data)
    except InputError as error:
        raise InputError(f"{model.file}: {error} Or match them with --rename.") from None
    if missing := [name for i, name in enumerate(data.classes) if i not in found]:
        say(f"{model.file} has no class {', '.join(missing)}, which then scores 0. --rename or --classes mends that.")
    return model
