"""Several given models side by side, each under a name of its own."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from compress.reports.rows import ModelFile
from pipelines.arguments.references import ModelReference, references_at


def as_model(given: ModelReference) -> ModelFile:
    layers = tuple(layer["name"] for layer in given.row.get("layers", ()))
    return ModelFile(given.name, str(given.path), given.read(), layers)


def models_at(arguments: Sequence[str]) -> list[ModelFile]:
    """Drops repeats of the same file under the same name, and tells different files of one name apart by folder."""
    every = [as_model(given) for argument in arguments for given in references_at(Path(argument))]
    models = list({(model.name, model.content): model for model in every}.values())
    named: dict[str, ModelFile] = {}
    for model in models:
        name = Path(model.name).name
        if sum(other.name == model.name for other in models) > 1:
            folder = Path(model.file).resolve().parent
            name = f"{(folder.parent if folder.name == 'models' else folder).name}-{name}"
        while name.casefold() in named:  # Names become files, on disks that may ignore case.
            name += "+"
        named[name.casefold()] = replace(model, name=name)
    return list(named.values())
