"""`squeezedet evaluate`."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from compress.data.kitti import read_results
from compress.errors import InputError
from compress.lite.inspection import figures_of
from compress.lite.runner import latencies_ms, latency_threads
from compress.metrics.scoring import score
from compress.reports.document import new_report
from compress.reports.rows import accuracies, data_summary
from compress.reports.summary import method
from compress.reports.tables import ap_table, as_text, models_table
from flags.evaluate import EvaluateFlags
from pipelines.arguments.class_mapping import fitted_to
from pipelines.arguments.inputs import scored_data
from pipelines.arguments.models import as_model
from pipelines.arguments.references import chosen_at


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
        model = as_model(chosen_at(Path(arguments[0])))
        with ThreadPoolExecutor(1) as pool:
            figures = pool.submit(figures_of, model.content)  # Deflating a well-compressed model takes seconds.
            data, split, samples = scored_data(flags)
            (scores,) = accuracies([fitted_to(data, model, flags.rename)], data, samples)
        (latency,) = latencies_ms([model.content], latency_threads(), rounds=3)
        row = {"name": model.name, "file": model.file, "latency_ms": round(latency, 2)} | figures.result() | scores
    if flags.json:
        print(json.dumps(row | {"data": data_summary(data, split, samples)}, indent=1))
    else:
        tables = map(as_text, (models_table([row]), ap_table([row])))
        where = [] if flags.detections else method(new_report(None, [row], None))
        print(f"{len(samples):,} pictures of {split}", *tables, *where, sep="\n\n")
    return 0
