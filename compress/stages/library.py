"""`train` and `compressed`, as `import compress` offers them: the pipeline, with no run folder."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from compress.budget.choice import missed
from compress.data.dataset import Dataset
from compress.data.splits import select
from compress.errors import BudgetMissed, InputError
from compress.graph.model import Model
from compress.library import load_data
from compress.lite.interface import Hints
from compress.models.architectures import ARCHITECTURES
from compress.models.converted import kind_of
from compress.models.imported import any_weights
from compress.models.outside import as_original, original_at
from compress.reports.library import checked_hints
from compress.reports.rows import ModelFile, measured
from compress.reports.thresholds import with_thresholds
from compress.stages.delivery import accuracy, baseline_files, file_of, tuned_files, with_threshold
from compress.stages.outside import BITS, outside_plan
from compress.stages.plan import Plan, make_plan
from compress.stages.runner import run_stages
from compress.stages.settings import Settings
from compress.system.progress import say
from compress.tasks.outside.task import DropIn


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
    if weights and isinstance(weights.task, DropIn):
        raise InputError("weights: another tool's model is compressed, not trained. Give it to `compressed`.")
    given = {"stages": ("train",), "minutes": minutes, "steps": None if steps is None else (("train", (steps,)),)}
    given |= {"model": model, "backbone": backbone and str(backbone), "input_size": input_size, "seed": seed}
    plan = _plan(data, weights, train_split, tune_split, given)
    (result,) = run_stages(plan)
    (file,) = with_thresholds([file_of(plan, "float", result.model)], plan.tune)
    return with_threshold(plan, result.model, file)


def compressed(
    detector: Model | str | Path,
    data: Dataset | str | Path,
    *,
    max_size: int | None = None,
    max_drop: float | None = None,
    max_latency: float | None = None,
    speedup: float = 1.0,
    bits: int | None = None,
    input_size: tuple[int, int] | None = None,
    minutes: float = 0.0,
    train_split: str = "train",
    tune_split: str | None = None,
    classes: Sequence[str] = (),
    input_range: tuple[float, float] | None = None,
    class_names: Sequence[str] = (),
    rename: Mapping[str, str] | None = None,
) -> Model:
    """The model within these budgets, which are `squeezedet run`'s: in bytes, points of accuracy and milliseconds.

    The last three arguments are for another tool's model, which comes back as a drop-in and needs no labels.
    """
    given: dict[str, Any] = {"max_size": max_size, "max_drop": max_drop, "max_latency": max_latency}
    given |= {"speedup": speedup, "bits": bits, "minutes": minutes, "input_size": input_size}
    start = _start(detector, checked_hints(input_range, class_names, rename))
    given |= {"bits": BITS} if bits is None and isinstance(start, ModelFile) else {}
    plan = _plan(data, start, train_split, tune_split, given, classes)
    full, *_, small = (result.model for result in run_stages(plan))
    (file,) = tuned_files(plan, [file_of(plan, "compressed", small)])
    if isinstance(start, ModelFile):
        files = [*baseline_files(plan, full), file]
    else:
        files = [file_of(plan, "float", full), *([file_of(plan, "int8", full)] if speedup > 1 else []), file]
    rows = measured(files)
    if max_drop is not None:
        scores = accuracy(plan, files, None, plan.scored if plan.scored.samples else plan.tune)
        rows = [row | each for row, each in zip(rows, scores, strict=True)]
    small = with_threshold(plan, small, file)
    if lines := missed(plan.settings.budget, rows, file.name):
        raise BudgetMissed(f"{' '.join(lines).replace('--', '')} Allow more, or give more minutes.", small)
    return small


def _start(given: Model | str | Path, hints: Hints) -> Model | ModelFile:
    """A model of ours, or another tool's as a file."""
    if not isinstance(given, Model):
        path = Path(given).expanduser()
        return original_at(path, hints) if kind_of(path) else _start(any_weights(path), hints)
    return as_original(given, "the model", hints) if isinstance(given.task, DropIn) else given


def _plan(
    data: Dataset | str | Path,
    start: Model | ModelFile | None,
    train_split: str,
    tune_split: str | None,
    given: dict[str, Any],
    classes: Sequence[str] = (),
) -> Plan:
    settings = Settings.of(given | {"train_split": train_split, "tune_split": tune_split}, start is not None)
    plan: Plan
    if isinstance(start, ModelFile):
        source = data if isinstance(data, Dataset) else Path(data).expanduser()
        # Only the usual splits are sure to keep clear of `val`.
        usual = (train_split, tune_split) == ("train", None)
        plan = outside_plan(start, source, settings if usual else replace(settings, split=None), classes)
    else:
        data = data if isinstance(data, Dataset) else load_data(data, classes)
        used = {sample.id for split in (train_split, tune_split) if split for sample in select(data, split)}
        plan = make_plan(
            data, start, settings if used.isdisjoint(data.splits["val"]) else replace(settings, split=None)
        )
    for note in plan.notes:
        say(note)
    return plan
