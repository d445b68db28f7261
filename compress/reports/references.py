"""The models that paths stand for: files, weights and run folders."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from compress.data.seen import Seen
from compress.errors import InputError
from compress.lite.inspection import read_model
from compress.lite.interface import DEFAULT_THRESHOLD, NO_HINTS, Hints, threshold_of
from compress.reports.document import read_report
from compress.reports.rows import ModelFile
from compress.reports.tables import Row
from compress.reports.training_pictures import remember
from compress.system.names import ShownPaths, printable, shown


@dataclass(frozen=True)
class ModelReference:
    name: str
    path: Path
    shown: str  # the path as pages and JSON give it
    row: Row = field(default_factory=dict)  # from its run's report
    chosen: bool = True

    def read(self) -> bytes:
        """The .tflite file. Weights are exported first, so that every figure comes from a real file."""
        return self._content

    @cached_property
    def _content(self) -> bytes:
        if self.path.suffix.lower() not in (".npz", ".json"):
            return read_model(self.path)
        from compress.models.weights import load_weights

        return exported(load_weights(self.path))

    def figure(self, key: str) -> float | None:
        return self.row.get(key)

    def threshold(self, asked: float | None) -> float:
        return next(value for value in (asked, self._tuned_threshold(), DEFAULT_THRESHOLD) if value is not None)

    def model(self, hints: Hints = NO_HINTS) -> ModelFile:
        layers, threshold = tuple(layer["name"] for layer in self.row.get("layers", ())), self._tuned_threshold()
        source = self.row.get("threshold_from") if threshold == self.row.get("threshold") else None
        return ModelFile(self.name, self.shown, self.read(), layers, hints, threshold, source, self.path)

    def _tuned_threshold(self) -> float | None:
        """The file's own, or else its report's."""
        own = threshold_of(self.read(), self.shown)
        return self.figure("threshold") if own is None else own


def exported(model: Any, with_postprocess: bool = True) -> bytes:
    """The file of a model in memory, which is then known to have seen what the model has."""
    from compress.lite.export import export

    file = export(model, with_postprocess)
    if seen := getattr(model, "seen", None):
        remember(file, Seen.from_bytes(seen))
    return file


def references_at(path: Path) -> list[ModelReference]:
    """The one model that a file is, or all of a run folder's."""
    show = ShownPaths([path])
    if not path.is_dir():
        return [ModelReference(printable(path.stem), path, show(path), _row_of(path))]
    report = read_report(path)
    if not report["models"]:
        raise InputError(f"{path}: its report lists no models. Give a finished run folder, or a .tflite file.")
    files = [path / row["file"] for row in report["models"]]
    return [
        ModelReference(
            row["name"],
            file,
            show(file) if file.is_relative_to(path) else shown(file),
            row,
            row["name"] == report.get("chosen"),
        )
        for row, file in zip(report["models"], files, strict=True)
    ]


def chosen_at(path: Path) -> ModelReference:
    models = references_at(path)
    chosen = [model for model in models if model.chosen or len(models) == 1]
    if not chosen:
        raise InputError(f"{path}: its report chooses no model. Give one of its files, such as {models[0].path}.")
    return chosen[0]


def models_at(arguments: Sequence[str | Path], hints: Hints = NO_HINTS) -> list[ModelFile]:
    """Drops repeats of the same file under the same name, and tells different files of one name apart by folder."""
    every = {(each.name, each.read()): each for path in arguments for each in references_at(Path(path))}.values()
    named: dict[str, ModelFile] = {}
    for reference in every:
        name = Path(reference.name).name
        if sum(other.name == reference.name for other in every) > 1:
            folder = reference.path.resolve().parent
            name = printable(f"{(folder.parent if folder.name == 'models' else folder).name}-{name}")
        while name.casefold() in named:  # Names become files, on disks that may ignore case.
            name += "+"
        named[name.casefold()] = replace(reference.model(hints), name=name)
    return list(named.values())


def _row_of(path: Path) -> Row:
    """What the report of the folder that holds this file says of it, so that both give the same results."""
    with suppress(InputError, OSError):
        real = path.resolve()
        if real.parent.name == "models":
            for row in read_report(real.parents[1])["models"]:
                if (row["file"], row.get("bytes")) == (f"models/{real.name}", real.stat().st_size):
                    return row
    return {}
