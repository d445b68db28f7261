"""`train` and `compressed`, as `import compress` offers them: the pipeline, with no run folder."""

from dataclasses import replace
from typing import Any

from compress.budget.choice import missed
from compress.data.dataset import Dataset
from compress.data.splits import select
from compress.errors import BudgetMissed, InputError
from compress.graph.model import Model
from compress.metrics.scoring import score
from compress.models.architectures import ARCHITECTURES
from compress.reports.rows import measured
from compress.reports.thresholds import with_thresholds
from compress.stages.delivery import file_of, with_threshold
from compress.stages.plan import Plan, make_plan
from compress.stages.runner import run_stages
from compress.stages.settings import Settings
from compress.system.progress import say


def train(
    data: Dataset,
    *,
    minutes: float = 20.0,
    steps: int | None = None,
    weights: Model | None = None,
    model: str | None = None,
    backbone: str | None = None,
    input_size: tuple[int, int] | None = None,
    seed: int = 0,
    train_split: str = "train",
    tune_split: str | None = None,
) -> Model:
    """A float detector of the data's classes. The arguments are `squeezedet run`'s flags."""
    if model not in (None, *ARCHITECTURES):
        raise InputError(f"model={model!r}: name one of {', '.join(ARCHITECTURES)}.")
    if steps is not None and steps < 0:
        raise InputError(f"steps={steps}: give 0 or more.")
    given = {"stages": ("train",), "minutes": minutes, "steps": None if steps is None else (("train", (steps,)),)}
    given |= {"model": model, "backbone": backbone and str(backbone), "input_size": input_size, "seed": seed}
    plan = _plan(data, weights, train_split, tune_split, given)
    (result,) = run_stages(plan)
    (file,) = with_thresholds([file_of(plan, "float", result.model)], plan.tune)
    return with_threshold(plan, result.model, file)


def compressed(
    detector: Model,
    data: Dataset,
    *,
    max_size: int | None = None,
    max_drop: float | None = None,
    max_latency: float | None = None,
    speedup: float = 1.0,
    bits: int = 6,
    minutes: float = 0.0,
    train_split: str = "train",
    tune_split: str | None = None,
) -> Model:
    """The detector within these budgets, which are `squeezedet run`'s: in bytes, points of mAP and milliseconds."""
    given = {"max_size": max_size, "max_drop": max_drop, "max_latency": max_latency, "speedup": speedup, "bits": bits}
    plan = _plan(data, detector, train_split, tune_split, given | {"minutes": minutes})
    full, *_, small = (result.model for result in run_stages(plan))
    (file,) = with_thresholds([file_of(plan, "compressed", small)], plan.tune)
    files = [file_of(plan, "float", full), *([file_of(plan, "int8", full)] if speedup > 1 else []), file]
    rows = measured(files)
    if max_drop is not None:
        pictures = plan.scored if plan.scored.samples else plan.tune
        found = zip(rows, pictures.found_by(files), strict=True)
        rows = [row | score(plan.data, pictures.samples, each) for row, each in found]
    small = with_threshold(plan, small, file)
    if lines := missed(plan.settings.budget, rows, file.name):
        raise BudgetMissed(f"{' '.join(lines).replace('--', '')} Allow more, or give more minutes.", small)
    return small


def _plan(data: Dataset, start: Model | None, train_split: str, tune_split: str | None, given: dict[str, Any]) -> Plan:
    """It keeps clear of `val`, unless it is told to use those pictures."""
    settings = Settings.of(given | {"train_split": train_split, "tune_split": tune_split}, start is not None)
    used = {sample.id for split in (train_split, tune_split) if split for sample in select(data, split)}
    plan = make_plan(data, start, settings if used.isdisjoint(data.splits["val"]) else replace(settings, split=None))
    for note in plan.notes:
        say(note)
    return plan
