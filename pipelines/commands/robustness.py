"""`squeezedet robustness`."""

import json

from compress.data.splits import shuffled
from compress.errors import InputError
from compress.lite.runner import LiteDetector
from compress.metrics.robustness import Change, scores_under
from compress.reports.rows import data_summary
from compress.reports.tables import as_text
from compress.system.progress import bar, say
from flags.robustness import RobustnessFlags
from pipelines.arguments.class_mapping import fitted_to
from pipelines.arguments.inputs import scored_data
from pipelines.arguments.models import models_at
from pipelines.report.robustness import new_document, robustness_table, sample_pictures, write_document


def main(flags: RobustnessFlags, arguments: list[str]) -> int:
    if not arguments:
        raise InputError("robustness needs a model. Give .tflite files or run folders.")
    given = models_at(arguments)
    data, split, samples = scored_data(flags)
    models = [fitted_to(data, model, flags.rename) for model in given]
    detectors = [LiteDetector(model.content, model.file) for model in models]
    if flags.max_images and flags.max_images < len(samples):
        samples = tuple(shuffled(samples)[: flags.max_images])
    if flags.out:
        flags.out.mkdir(parents=True, exist_ok=True)  # A bad folder should fail now, not after the work.

    changes = [Change(kind, strength) for kind in flags.kinds for strength in flags.strengths]
    scores = scores_under(changes, detectors, data, samples, lambda pictures: bar("scoring", pictures, len(samples)))
    document = new_document(data_summary(data, split, samples), models, changes, scores)
    if flags.out:
        busiest = max(samples, key=lambda sample: sum(label.name in data.classes for label in sample.labels))
        write_document(document, flags.out, sample_pictures(busiest, changes) if flags.pictures else {})
        say(f"The page is {flags.out / 'robustness.html'}")
    print(json.dumps(document, indent=1) if flags.json else as_text(robustness_table(document)))
    return 0
