"""From the stages' models to files with tuned thresholds, the choice among them, and the figures of a report."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import NamedTuple

import msgspec

from compress.budget.choice import choose, missed
from compress.graph.model import Model
from compress.models.weights import described
from compress.reports.accuracy import assess
from compress.reports.agreement import comparisons, meaning_of
from compress.reports.detections import Pictures
from compress.reports.document import new_report
from compress.reports.rows import ModelFile, data_summary, measured
from compress.reports.tables import Row
from compress.reports.thresholds import tuned, with_thresholds
from compress.reports.training_pictures import remember
from compress.stages.advice import advised, advised_drop_in
from compress.stages.outside import OutsidePlan
from compress.stages.plan import Plan, seen_by
from compress.stages.runner import Result, calibration_of
from compress.stages.settings import row_name, sized_name
from compress.system.progress import doing
from compress.tasks.convdet.stock import stock_int8
from compress.tasks.outside.task import drop_in_of


class Delivery(NamedTuple):
    models: dict[str, Model]  # by row, as shipped. The stock converter's row has none.
    files: list[ModelFile]
    report: Row


def named_results(plan: Plan, results: list[Result]) -> dict[str, Result]:
    """Those that get a row."""
    rows = ((row_name(plan.settings, result.stage, result.max_size), result) for result in results)
    named = {name: result for name, result in rows if name}
    if not isinstance(plan, OutsidePlan):
        return named
    # The original's row stands for the float model, and for a stage that found nothing to do.
    idle = named.pop("float").model.digest
    return {name: each for name, each in named.items() if each.model.digest != idle or each.stage == results[-1].stage}


def file_of(plan: Plan, name: str, model: Model) -> ModelFile:
    """In int8, but for the float model."""
    exported = model if name == "float" or model.ranges else calibration_of(plan.for_input(model)).in_int8(model, 16)
    remember(content := plan.file(exported), seen_by(model))
    file = ModelFile(name, f"models/{name}.tflite", content, tuple(model.task.layer_names(model)))
    return replace(file, hints=plan.original.hints) if isinstance(plan, OutsidePlan) else file


def with_threshold(plan: Plan, model: Model, file: ModelFile) -> Model:
    """As shipped, so that exporting it gives the file. A drop-in's metadata stays as it was."""
    model = plan.as_shipped(model)
    if isinstance(plan, OutsidePlan):
        return model
    return replace(model, task=msgspec.structs.replace(model.task, threshold=file.threshold))


def deliver(plan: Plan, results: list[Result]) -> Delivery:
    named, settings, full = named_results(plan, results), plan.settings, results[0].model
    with doing("exporting"):
        files = baseline_files(plan, full)
        files += [file_of(plan, name, result.model) for name, result in named.items() if name != plan.baseline]
    files = tuned_files(plan, files)
    by_name, rows = {file.name: file for file in files}, measured(files)

    def tune_scores(names: Collection[str]) -> dict[str, float]:
        return {name: plan.start.model.task.score(by_name[name].content, plan.tune) for name in names}

    chosen = [choose(budget, rows, tune_scores) for budget in settings.budgets]
    rows = [row | scores for row, scores in zip(rows, accuracy(plan, files, chosen[0], plan.scored), strict=True)]
    models = {name: with_threshold(plan, result.model, by_name[name]) for name, result in named.items()}
    report: Row = new_report(data_summary(plan.data, plan.scored.name, plan.scored.samples), rows, chosen[0]) | {
        "missed": [
            line for pair in zip(settings.budgets, chosen, strict=True) for line in missed(pair[0], rows, pair[1])
        ],
        "notes": [*plan.data.mended, *plan.notes],
        "curve": msgspec.to_builtins([point for result in results for point in result.record.curve]),
        "training": _courses(plan, results),
    }
    if isinstance(plan, OutsidePlan):
        report["data"]["agreement"] = meaning_of(drop_in_of(full), plan.original)
        report = advised_drop_in(report, settings)
    else:
        size = models.get(chosen[0], full).input_size
        report |= {"model": described(replace(models["float"], input_size=size)), "crop_size": plan.crop_size}
        report["notes"] += _other_inputs(models)
        report = advised(report, results[0].record.training, settings)
    return Delivery(models, files, report)


def baseline_files(plan: Plan, full: Model) -> list[ModelFile]:
    """The file that the others are set against, and then its plain int8 form, unless it is in 8 bits already."""
    if isinstance(plan, OutsidePlan):
        original = replace(plan.original, file="models/original.tflite")
        return [original] if plan.quantized else [original, file_of(plan, "int8", full)]
    stock = stock_int8(plan.as_shipped(full), calibration_of(plan).pictures(), plan.settings.shipping.postprocess)
    remember(stock, seen_by(full))
    return [file_of(plan, "float", full), ModelFile("int8", "models/int8.tflite", stock)]


def tuned_files(plan: Plan, files: list[ModelFile]) -> list[ModelFile]:
    """With their thresholds. A drop-in's is only in the report."""
    if not isinstance(plan, OutsidePlan):
        return with_thresholds(files, plan.tune)
    return tuned(files, plan.tune) if plan.data.has_boxes else files


def accuracy(plan: Plan, files: list[ModelFile], chosen: str | None, scored: Pictures) -> list[Row]:
    """Each file's accuracy keys."""
    rows = assess(files, chosen, scored) if plan.data.has_boxes else [{"map": None} for _ in files]
    if not isinstance(plan, OutsidePlan):
        return rows
    found = comparisons(drop_in_of(plan.start.model), files, scored)
    return [row | each.row(scored.samples) for row, each in zip(rows, found, strict=True)]


def _other_inputs(models: Mapping[str, Model]) -> list[str]:
    sizes = {name: "×".join(map(str, model.input_size)) for name, model in models.items()}
    return [
        f"For the budget of time, {name} takes {size} pixels where float takes {sizes['float']}."
        for name, size in sizes.items()
        if size != sizes["float"]
    ]


def _courses(plan: Plan, results: list[Result]) -> Mapping[str, Row]:
    several = bool(plan.settings.smaller_sizes)
    names = (
        sized_name(result.stage, result.max_size if several and result.stage != "train" else None) for result in results
    )
    return {
        name: msgspec.to_builtins(each.record.training)
        for name, each in zip(names, results, strict=True)
        if each.record.training
    }
