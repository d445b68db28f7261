"""`squeezedet robustness`."""

import json
from dataclasses import replace

from compress.data.splits import shuffled
from compress.errors import InputError
from compress.metrics.robustness import Change, scores_under
from compress.reports.class_mapping import check_classes
from compress.reports.references import models_at
from compress.reports.tables import as_text
from compress.reports.training_pictures import unseen_pictures
from compress.system.progress import say
from flags.robustness import RobustnessFlags
from pipelines.arguments.hints import hints_of
from pipelines.arguments.inputs import open_data
from pipelines.report.robustness import checked_folder, new_document, robustness_table, sample_pictures, write_document


def main(flags: RobustnessFlags, arguments: list[str]) -> int:
    if not arguments:
        raise InputError("robustness needs a model. Give .tflite files or run folders.")
    models = models_at(arguments, hints_of(flags, flags.rename))
    outputs = checked_folder(flags.out, flags.kinds) if flags.out else None
    data = open_data(flags)
    for model in models:
        check_classes(model, data)
    scored = unseen_pictures(models, data, flags.split or "val")
    for note in scored.notes:
        say(note)
    if flags.max_images and flags.max_images < len(scored.samples):
        scored = replace(scored, samples=shuffled(scored.samples)[: flags.max_images])
    if flags.out:
        flags.out.mkdir(parents=True, exist_ok=True)  # A bad folder should fail now, not after the work.

    changes = [Change(kind, strength) for kind in flags.kinds for strength in flags.strengths]
    scores = scores_under(changes, [model.detector() for model in models], data, scored.samples)
    document = new_document(scored, models, changes, scores)
    if outputs:
        busiest = max(scored.samples, key=lambda sample: sum(label.name in data.classes for label in sample.labels))
        write_document(document, outputs, sample_pictures(busiest, changes) if flags.pictures else {})
        say(f"The page is {outputs.folder / 'robustness.html'}")
    print(json.dumps(document, indent=1) if flags.json else as_text(robustness_table(document)))
    return 0
