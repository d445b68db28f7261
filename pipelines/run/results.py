"""From the stages' detectors to the run's files, its chosen model and its report."""

from dataclasses import asdict
from pathlib import Path

from compress.budget.bench import whole_pictures
from compress.lite.export import export, layer_names
from compress.lite.stock import stock_int8
from compress.methods.calibrate import calibrated
from compress.metrics.scoring import fine_map, score
from compress.models.weights import save_weights
from compress.reports.accuracy import assess
from compress.reports.detections import Pictures
from compress.reports.document import new_report
from compress.reports.gallery import Gallery
from compress.reports.pages import write_report
from compress.reports.rows import ModelFile, data_summary, measured
from compress.reports.thresholds import tuned
from compress.system.files import write
from compress.system.outputs import Outputs
from pipelines.run.bench import pictures_of
from pipelines.run.choice import choose, missed
from pipelines.run.plan import Plan
from pipelines.run.runner import Result
from pipelines.run.start import as_shipped
from pipelines.stages import STAGES
from pipelines.terminal import say


def publish(plan: Plan, results: dict[str, Result], run: Path) -> None:
    say("exporting and measuring")
    scored, tune = pictures_of(plan, plan.scored, run), pictures_of(plan, plan.tune, run)
    models = tuned(_export(plan, results, run), tune)
    rows = measured(models)
    chosen = choose(plan.flags, rows, lambda names: _maps([model for model in models if model.name in names], tune))
    rows = [row | scores for row, scores in zip(rows, assess(models, chosen, scored), strict=True)]
    about = data_summary(plan.data, plan.scored.name, plan.scored.samples) | {"generated": not plan.flags.data}
    records = {"train" if name == "float" else name: result.record for name, result in results.items()}
    report = new_report(about, rows, chosen) | {
        "missed": missed(plan.flags, rows, chosen),
        "model": asdict(as_shipped(results["float"].detector, plan.flags, plan.data).description),
        "crop_size": plan.crop_size,
        "notes": list(plan.data.mended),
        "curve": [point for record in records.values() for point in record.get("curve", [])],
        "training": {name: record["training"] for name, record in records.items() if "training" in record},
    }
    write_report(report, Outputs(run), gallery=Gallery(scored.samples))


def _export(plan: Plan, results: dict[str, Result], run: Path) -> list[ModelFile]:
    pictures, files = whole_pictures(plan.train.samples, plan.start.description.input_size), {}
    for name, result in results.items():
        detector = as_shipped(result.detector, plan.flags, plan.data)
        save_weights(detector, run / "weights" / f"{name}.npz")
        if name != "float" and not detector.ranges:
            detector = calibrated(detector, pictures)
        files[name] = export(detector, plan.flags.postprocess)
        if name == "float":
            files["int8"] = stock_int8(detector, pictures, plan.flags.postprocess)
    for name in STAGES.keys() - files.keys():  # From other flags. The stage folders still hold their weights.
        for stale in (f"models/{name}.tflite", f"weights/{name}.npz", f"weights/{name}.json"):
            (run / stale).unlink(missing_ok=True)
    names = tuple(layer_names(plan.start))
    models = [
        ModelFile(name, f"models/{name}.tflite", file, () if name == "int8" else names) for name, file in files.items()
    ]
    for model in models:
        write(run / model.file, model.content)
    return models


def _maps(models: list[ModelFile], tune: Pictures) -> dict[str, float]:
    found = zip(models, tune.found_by(models), strict=True)
    return {model.name: fine_map(score(tune.data, tune.samples, each)) for model, each in found}
