"""`squeezedet compare`."""

import json
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from compress.errors import InputError
from compress.lite.runner import warmed_up
from compress.reports.accuracy import assess_split
from compress.reports.document import new_report, read_report
from compress.reports.pages import FILES, write_report
from compress.reports.rows import ModelFile, data_summary, measured
from compress.reports.summary import method
from compress.reports.tables import Row, as_text, models_table
from compress.system.files import write
from compress.system.outputs import Outputs
from compress.system.progress import say
from flags.compare import CompareFlags
from pipelines.arguments.class_mapping import fitted_to
from pipelines.arguments.inputs import scored_data
from pipelines.arguments.models import models_at


def main(flags: CompareFlags, arguments: list[str]) -> int:
    if not arguments:
        raise InputError("compare needs something to compare. Give .tflite files or run folders.")
    models = models_at(arguments)
    if flags.chosen not in (None, *(names := [model.name for model in models])):
        raise InputError(f"--chosen={flags.chosen}: no model has that name. Name one of {', '.join(names)}.")
    for model in models:
        warmed_up(model.content, 1, model.file)  # One that cannot run is named now, not after the others are scored.
    gathered = [replace(model, file=f"models/{model.name}.tflite") for model in models] if flags.out else models
    if flags.out:
        _check_nothing_is_lost(flags.out, gathered)
    about, scores = _scored(models, flags) if flags.data else (None, {})
    rows = [row | scores.get(row["name"], {}) for row in measured(gathered)]
    report = new_report(about, rows, flags.chosen)
    if flags.out:
        for model in gathered:
            write(flags.out / model.file, model.content)
        write_report(report, Outputs(flags.out))
    print(json.dumps(report, indent=1) if flags.json else "\n".join([as_text(models_table(rows)), "", *method(report)]))
    return 0


def _scored(models: Sequence[ModelFile], flags: CompareFlags) -> tuple[Row, dict[str, Row]]:
    """What was scored on, and by name the accuracy of each model that is a detector of the data's classes."""
    data, split, samples = scored_data(flags)
    detectors, refusals = [], []
    for model in models:
        try:
            detectors.append(fitted_to(data, model, flags.rename))
        except InputError as error:
            refusals.append(error)
    if refusals and not detectors:
        raise refusals[0]
    if refusals and flags.out:
        raise InputError(f"{refusals[0]} Or leave it out: the report in --out plots every model's accuracy.")
    for refusal in refusals:
        say(f"not scored: {refusal}")
    scores = zip(detectors, assess_split(detectors, flags.chosen, data, split, samples), strict=True)
    return data_summary(data, split, samples), {model.name: row for model, row in scores}


def _check_nothing_is_lost(out: Path, models: Sequence[ModelFile]) -> None:
    """Only an earlier comparison's files may be replaced."""
    if (out / "flags.txt").exists() and (out / "stages").exists():
        raise InputError(f"--out={out} is a run folder, whose report would be lost. Give another folder.")
    ours = {*FILES, *(row["file"] for row in read_report(out)["models"])} if (out / "report.json").exists() else set()
    for name, content in (dict.fromkeys(FILES) | {model.file: model.content for model in models}).items():
        if name not in ours and (out / name).exists() and (out / name).read_bytes() != content:
            raise InputError(f"{out / name} is from no earlier comparison, and would be lost. Give another --out.")
