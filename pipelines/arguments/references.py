"""The models that a command's arguments stand for: files, weights and run folders."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from compress.errors import InputError
from compress.reports.document import read_report
from flags.detect import THRESHOLD
from pipelines.arguments.inputs import model_file


@dataclass(frozen=True)
class ModelReference:
    name: str
    path: Path
    row: dict[str, Any] = field(default_factory=dict)  # from its run's report
    chosen: bool = True

    def read(self) -> bytes:
        return model_file(self.path)

    def figure(self, key: str) -> float | None:
        return value if isinstance(value := self.row.get(key), int | float) else None

    def threshold(self, asked: float | None) -> float:
        known = (asked, self.figure("threshold"), THRESHOLD)
        return next(value for value in known if value is not None and 0 <= value <= 1)


def references_at(path: Path) -> list[ModelReference]:
    """The one model that a file is, or all of a run folder's."""
    if not path.is_dir():
        return [ModelReference(path.stem, path)]
    report = read_report(path)
    if not report["models"]:
        raise InputError(f"{path}: its report lists no models. Give a finished run folder, or a .tflite file.")
    return [
        ModelReference(str(row["name"]), path / str(row["file"]), row, row["name"] == report.get("chosen"))
        for row in report["models"]
    ]


def chosen_at(path: Path) -> ModelReference:
    models = references_at(path)
    chosen = [model for model in models if model.chosen or len(models) == 1]
    if not chosen:
        raise InputError(f"{path}: its report chooses no model. Give one of its files, such as {models[0].path}.")
    return chosen[0]
