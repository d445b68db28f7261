"""`squeezedet evaluate`."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from compress.data.kitti import read_results
from compress.errors import InputError
from compress.lite.inspection import figures_of
from compress.lite.runner import latencies_ms, latency_threads
from compress.metrics.scoring import score
from compress.reports.class_mapping import check_classes
from compress.reports.detections import Pictures
from compress.reports.document import new_report
from compress.reports.references import chosen_at
from compress.reports.rows import data_summary
from compress.reports.summary import method
from compress.reports.tables import ap_table, as_text, models_table
from compress.system.names import printable
from flags.evaluate import EvaluateFlags
from pipelines.arguments.hints import hints_of
from pipelines.arguments.inputs import scored_data


def main(flags: EvaluateFlags, arguments: list[str]) -> int:
    if len(arguments) + (flags.detections is not None) != 1:
        raise InputError("evaluate scores one thing. Give one MODEL, or --detections=DIR.")
    if flags.detections:
        if not flags.detections.is_dir():
            raise InputError(f"--detections={flags.detections}: no such folder. Give the folder of result files.")
        data, split, samples = scored_data(flags)
        found = read_results(flags.detections, samples, data.classes)
        row = {"name": printable(flags.detections.name)} | score(data, samples, found)
    else:
        model = chosen_at(Path(arguments[0])).model(hints_of(flags, flags.rename))
        with ThreadPoolExecutor(1) as pool:
            figures = pool.submit(figures_of, model.content)  # Deflating a well-compressed model takes seconds.
            data, split, samples = scored_data(flags)
            check_classes(model, data)
            (found,) = Pictures(data, split, samples).found_by([model])
            scores = score(data, samples, found)
        (latency,) = latencies_ms([model.content], latency_threads(), rounds=3)
        row = {"name": model.name, "file": model.file, "latency_ms": round(latency, 2)} | figures.result() | scores
    if flags.json:
        print(json.dumps(row | {"data": data_summary(data, split, samples)}, indent=1))
    else:
        tables = map(as_text, (models_table([row]), ap_table([row])))
        where = [] if flags.detections else method(new_report(None, [row], None))
        print(f"{len(samples):,} pictures of {split}", *tables, *where, sep="\n\n")
    return 0
