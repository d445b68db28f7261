"""`squeezedet evaluate`."""

import json
from pathlib import Path

from compress.data.kitti import read_results
from compress.errors import InputError
from compress.metrics.scoring import score
from flags.evaluate import EvaluateFlags
from pipelines.inputs import model_file, scored_data
from pipelines.report.rows import Model, accuracies, data_summary, measured
from pipelines.report.tables import ap_table, as_text, models_table


def main(flags: EvaluateFlags, arguments: list[str]) -> int:
    if len(arguments) + (flags.detections is not None) != 1:
        raise InputError("evaluate scores one thing. Give one MODEL, or --detections=DIR.")
    if flags.detections:
        if not flags.detections.is_dir():
            raise InputError(f"--detections={flags.detections}: no such folder. Give the folder of result files.")
        data, split, samples = scored_data(flags)
        found = read_results(flags.detections, samples, data.classes)
        row = {"name": flags.detections.name} | score(data, samples, found)
    else:
        path = Path(arguments[0])
        model = Model(path.stem, str(path), model_file(path))
        data, split, samples = scored_data(flags)
        row = measured([model], rounds=5)[0] | accuracies([model], data, samples)[0]
    if flags.json:
        print(json.dumps(row | {"data": data_summary(data, split, samples)}, indent=1))
    else:
        print(
            f"{len(samples):,} pictures of {split}", *map(as_text, (models_table([row]), ap_table([row]))), sep="\n\n"
        )
    return 0
