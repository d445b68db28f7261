"""From the stages' models to files with tuned thresholds, the choice among them, and the figures of a report."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from typing import NamedTuple

import msgspec

from compress.budget.choice import choose, missed
from compress.graph.model import Model
from compress.models.weights import described
from compress.reports.accuracy import assess
from compress.reports.document import new_report
from compress.reports.rows import ModelFile, data_summary, measured
from compress.reports.tables import Row
from compress.reports.thresholds import with_thresholds
from compress.reports.training_pictures import remember
from compress.stages.plan import Plan, seen_by
from compress.stages.runner import Result, calibration_of
from compress.stages.settings import row_name, sized_name
from compress.system.progress import doing
from compress.tasks.convdet.stock import stock_int8


class Delivery(NamedTuple):
    models: dict[str, Model]  # by row, as shipped. The stock converter's row has none.
    files: list[ModelFile]
    report: Row


def named_results(plan: Plan, results: Iterable[Result]) -> dict[str, Result]:
    """Those that get a row."""
    rows = ((row_name(plan.settings, result.stage, result.max_size), result) for result in results)
    return {name: result for name, result in rows if name}


def file_of(plan: Plan, name: str, model: Model) -> ModelFile:
    """In int8, but for the float model."""
    exported = model if name == "float" or model.ranges else calibration_of(plan).in_int8(model, 16)
    remember(content := plan.file(exported), seen_by(model))
    return ModelFile(name, f"models/{name}.tflite", content, tuple(model.task.layer_names(model)))


def with_threshold(plan: Plan, model: Model, file: ModelFile) -> Model:
    """As shipped, so that exporting it gives the file."""
    model = plan.as_shipped(model)
    return replace(model, task=msgspec.structs.replace(model.task, threshold=file.threshold))


def deliver(plan: Plan, results: list[Result]) -> Delivery:
    named, settings = named_results(plan, results), plan.settings
    with doing("exporting"):
        full, *others = (file_of(plan, name, result.model) for name, result in named.items())
        stock = stock_int8(
            plan.as_shipped(results[0].model), calibration_of(plan).pictures(), settings.shipping.postprocess
        )
        remember(stock, seen_by(results[0].model))
    files = with_thresholds([full, ModelFile("int8", "models/int8.tflite", stock), *others], plan.tune)
    by_name, rows = {file.name: file for file in files}, measured(files)

    def tune_scores(names: Collection[str]) -> dict[str, float]:
        return {name: plan.start.model.task.score(by_name[name].content, plan.tune) for name in names}

    chosen = [choose(budget, rows, tune_scores) for budget in settings.budgets]
    rows = [row | scores for row, scores in zip(rows, assess(files, chosen[0], plan.scored), strict=True)]
    models = {name: with_threshold(plan, result.model, by_name[name]) for name, result in named.items()}
    report = new_report(data_summary(plan.data, plan.scored.name, plan.scored.samples), rows, chosen[0]) | {
        "missed": [
            line for pair in zip(settings.budgets, chosen, strict=True) for line in missed(pair[0], rows, pair[1])
        ],
        "model": described(models["float"]),
        "crop_size": plan.crop_size,
        "notes": [*plan.data.mended, *plan.notes],
        "curve": msgspec.to_builtins([point for result in results for point in result.record.curve]),
        "training": _courses(plan, results),
    }
    return Delivery(models, files, report)


def _courses(plan: Plan, results: list[Result]) -> Mapping[str, Row]:
    several = bool(plan.settings.smaller_sizes)
    names = (sized_name(result.stage, result.max_size if several else None) for result in results)
    return {
        name: msgspec.to_builtins(each.record.training)
        for name, each in zip(names, results, strict=True)
        if each.record.training
    }
