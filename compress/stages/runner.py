"""Running a plan's stages, each from where it was left."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from importlib import import_module
from typing import NamedTuple

from compress.budget.calibration import CalibrationData
from compress.budget.context import Context
from compress.budget.evaluator import Evaluator
from compress.graph.model import Model
from compress.lite.export import export
from compress.stages import STAGES
from compress.stages.keys import key_of
from compress.stages.plan import Plan
from compress.system.progress import doing, say
from compress.training.fine_tuner import FineTuner
from compress.training.recipe import Length
from compress.training.store import Course, Record, Store

Stores = Callable[[str, str, Length], Store]  # from a round's stage, its key and its length


class Result(NamedTuple):
    stage: str
    max_size: int | None  # that it was made for
    model: Model
    record: Record
    steps: tuple[int, ...]  # of each round


def run_stages(plan: Plan, stores: Stores = lambda *_: Store()) -> Iterator[Result]:
    """The float model as the stage "train", whether or not that ran, and then each compression stage's for each size.

    A size starts from the channels of the one above it, and trains for as many steps.
    """
    settings, full = plan.settings, plan.start.model
    result = Result("train", None, full, Record(), ())
    if "train" in settings.stages:
        result = _stage("train", full, None, plan, settings.lengths("train"), stores)
    yield result
    start = full = result.model
    lengths = {stage: settings.lengths(stage) for stage in settings.stages if stage != "train"}
    for budget in settings.budgets:
        model, sized, spare = start, plan.for_budget(budget), 0.0
        for stage in lengths:
            own = [Length.of(each.seconds + spare) if each.seconds else each for each in lengths[stage]]
            yield (result := _stage(stage, model, full, sized, own, stores))
            # Another tool's model often fits with all its channels. The next stage then gets slim's minutes too.
            spare = own[0].seconds if plan.tune.original and not any(result.steps) else 0.0
            model = result.model
            start = model if stage == "slim" else start
            lengths[stage] = list(map(Length, result.steps)) if all(result.steps) else lengths[stage]


def _stage(
    stage: str, model: Model, full: Model | None, plan: Plan, lengths: Sequence[Length], stores: Stores
) -> Result:
    records = []
    for number, length in enumerate(lengths):
        plan = plan.for_input(model)
        store = stores(stage, key_of(stage, number, model, full or model, plan), length)
        model = _round(stage, model, plan, context_of(stage, plan, full or model, length, store, number))
        records.append(store.record)
    courses = [record.training for record in records if record.training]
    record = Record(reduce(Course.then, courses) if courses else None, records[0].curve)
    steps = tuple(record.training.steps if record.training else 0 for record in records)
    return Result(stage, plan.settings.budget.max_size, model, record, steps)


def _round(stage: str, model: Model, plan: Plan, context: Context) -> Model:
    def apply() -> Model:
        begun = (checkpoint := context.store.checkpoint(0)) and checkpoint.exists()
        say(f"{stage}: {'resuming' if begun else 'starting'}")
        with doing(stage):
            result = import_module(f"compress.stages.{stage}").apply(model, plan, context)
        return replace(result, seen=plan.seen.to_bytes())

    return context.store.once("weights", apply)


def calibration_of(plan: Plan) -> CalibrationData:
    return CalibrationData(plan.train.samples, plan.mosaics, plan.framing, plan.recipe, plan.settings.methods)


def context_of(stage: str, plan: Plan, full: Model, length: Length, store: Store, number: int = 0) -> Context:
    settings = plan.settings
    calibration, unshipped = calibration_of(plan), Evaluator(export, plan.tune)
    tuner = FineTuner(
        stage=stage,
        mosaics=plan.mosaics,
        recipe=plan.recipe,
        length=length,
        store=store,
        equalise=calibration.equalised,
        examples=calibration.examples,
        score=lambda model, pictures: unshipped.score(calibration.in_int8(calibration.equalised(model)), pictures),
        turn=list(STAGES).index(stage),
        teacher=full if settings.distil else None,
        bfloat16=settings.bfloat16,
    )
    return Context(
        full, settings.budget, settings.search, calibration, Evaluator(plan.file, plan.tune), tuner, store, number
    )
