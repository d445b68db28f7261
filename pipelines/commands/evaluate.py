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
from compress.reports.summary import method
from compress.reports.tables import Row, ap_table, as_text, models_table
from compress.reports.training_pictures import unseen_pictures
from compress.system.names import printable
from flags.evaluate import EvaluateFlags
from pipelines.arguments.hints import hints_of
from pipelines.arguments.inputs import open_data


def main(flags: EvaluateFlags, arguments: list[str]) -> int:
    if len(arguments) + (flags.detections is not None) != 1:
        raise InputError("evaluate scores one thing. Give one MODEL, or --detections=DIR.")
    row, scored = _of_results(flags.detections, flags) if flags.detections else _of_model(Path(arguments[0]), flags)
    if flags.json:
        print(json.dumps(row | {"data": scored.summary(), "notes": scored.notes}, indent=1))
    else:
        heading = "\n".join([f"{len(scored.samples):,} pictures of {printable(scored.name)}", *scored.notes])
        tables = map(as_text, (models_table([row]), ap_table([row])))
        where = [] if flags.detections else method(new_report(None, [row], None))
        print(heading, *tables, *where, sep="\n\n")
    return 0


def _of_results(folder: Path, flags: EvaluateFlags) -> tuple[Row, Pictures]:
    if not folder.is_dir():
        raise InputError(f"--detections={folder}: no such folder. Give the folder of result files.")
    scored = unseen_pictures([], open_data(flags), flags.split or "val")
    found = read_results(folder, scored.samples, scored.data.classes)
    return {"name": printable(folder.name)} | score(scored.data, scored.samples, found), scored


def _of_model(path: Path, flags: EvaluateFlags) -> tuple[Row, Pictures]:
    model = chosen_at(path).model(hints_of(flags, flags.rename))
    with ThreadPoolExecutor(1) as pool:
        figures = pool.submit(figures_of, model.content)  # Deflating a well-compressed model takes seconds.
        data = open_data(flags)
        check_classes(model, data)
        scored = unseen_pictures([model], data, flags.split or "val")
        scores = score(data, scored.samples, scored.found_by([model])[0])
    (latency,) = latencies_ms([model.content], latency_threads(), rounds=3)
    return {"name": model.name, "file": model.file, "latency_ms": round(latency, 2)} | figures.result() | scores, scored
