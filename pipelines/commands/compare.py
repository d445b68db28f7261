"""`squeezedet compare`."""

import json
from dataclasses import replace
from pathlib import Path

from compress.errors import InputError
from compress.files import write
from flags.compare import CompareFlags
from pipelines.inputs import model_file, scored_data
from pipelines.report.rows import Model, accuracies, data_summary, measured
from pipelines.report.tables import as_text, models_table
from pipelines.report.writing import new_report, read_report, write_report


def main(flags: CompareFlags, arguments: list[str]) -> int:
    if not arguments:
        raise InputError("compare needs something to compare. Give .tflite files or run folders.")
    if flags.out and (flags.out / "flags.txt").exists() and (flags.out / "stages").exists():
        raise InputError(f"--out={flags.out} is a run folder, whose report would be lost. Give another folder.")
    models = _named_apart([model for argument in arguments for model in _models_in(Path(argument))])
    if flags.chosen not in (None, *(names := [model.name for model in models])):
        raise InputError(f"--chosen={flags.chosen}: no model has that name. Name one of {', '.join(names)}.")
    about, scores = None, [dict[str, object]() for _ in models]
    if flags.data:
        data, split, samples = scored_data(flags)
        about, scores = data_summary(data, split, samples), accuracies(models, data, samples)
    if flags.out:
        models = [replace(model, file=f"models/{model.name}.tflite") for model in models]
        for model in models:
            write(flags.out / model.file, model.content)
    rows = [row | score for row, score in zip(measured(models), scores, strict=True)]
    report = new_report(about, rows, flags.chosen)
    if flags.out:
        write_report(report, flags.out)
    print(json.dumps(report, indent=1) if flags.json else as_text(models_table(rows)))
    return 0


def _models_in(path: Path) -> list[Model]:
    if not path.is_dir():
        return [Model(path.stem, str(path), model_file(path))]
    return [
        Model(
            row["name"],
            str(path / row["file"]),
            model_file(path / row["file"]),
            tuple(layer["name"] for layer in row.get("layers", ())),
        )
        for row in read_report(path)["models"]
    ]


def _named_apart(models: list[Model]) -> list[Model]:
    """Drops repeats of the same file under the same name, and tells different files of one name apart by folder."""
    models = list({(model.name, model.content): model for model in models}.values())
    named: dict[str, Model] = {}
    for model in models:
        name = Path(model.name).name
        if sum(other.name == model.name for other in models) > 1:
            folder = Path(model.file).resolve().parent
            name = f"{(folder.parent if folder.name == 'models' else folder).name}-{name}"
        while name in named:
            name += "+"
        named[name] = replace(model, name=name)
    return list(named.values())
