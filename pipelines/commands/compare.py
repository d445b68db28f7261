"""`squeezedet compare`."""

import json
from collections.abc import Sequence

from compress.data.dataset import Dataset
from compress.errors import InputError
from compress.reports.class_mapping import check_classes
from compress.reports.comparison import ComparisonFolder, check_models, compared
from compress.reports.references import models_at
from compress.reports.rows import ModelFile
from compress.reports.summary import as_lines
from compress.reports.training_pictures import unseen_pictures
from compress.system.progress import say
from flags.compare import CompareFlags
from pipelines.arguments.hints import hints_of
from pipelines.arguments.inputs import open_data


def main(flags: CompareFlags, arguments: list[str]) -> int:
    if not arguments:
        raise InputError("compare needs something to compare. Give .tflite files or run folders.")
    models = models_at(arguments, hints_of(flags, flags.rename))
    check_models(models, flags.chosen)
    folder = ComparisonFolder(flags.out, models) if flags.out else None
    data = open_data(flags) if flags.data else None
    if data:
        detectors = _detectors(models, data, every=bool(folder))
        report = compared(models, flags.chosen, unseen_pictures(detectors, data, flags.split or "val"), detectors)
    else:
        report = compared(models, flags.chosen, None)
    if folder:
        report = folder.write(report, data)
    print(json.dumps(report, indent=1) if flags.json else as_lines(report))
    return 0


def _detectors(models: Sequence[ModelFile], data: Dataset, every: bool) -> list[ModelFile]:
    """The models that are detectors of the data's classes. With `every`, any other is refused."""
    detectors, refusals = [], []
    for model in models:
        try:
            check_classes(model, data)
            detectors.append(model)
        except InputError as error:
            refusals.append(error)
    if refusals and not detectors:
        raise refusals[0]
    if refusals and every:
        raise InputError(f"{refusals[0]} Or leave it out: the report in --out plots every model's accuracy.")
    for refusal in refusals:
        say(f"not scored: {refusal}")
    return detectors
