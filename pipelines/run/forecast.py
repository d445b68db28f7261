"""Telling the user what a run will do, and how long that will take."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from compress.graph.model import Model
from compress.reports.detection_cache import DetectionCache, model_key, picture_key
from compress.reports.rows import ModelFile
from compress.stages.plan import Plan
from compress.stages.runner import Result, run_stages
from compress.stages.timetable import Entry, timetable
from compress.stages.timings import timings_of
from compress.training.recipe import Length
from pipelines.run.folder import RunFolder
from pipelines.run.store import FolderStore


class _NotDone(Exception):
    pass


class _Finished(FolderStore):
    """It gives what the folder holds, and makes nothing."""

    def once(self, name: str, make: Callable[[], Model]) -> Model:
        def refuse() -> Model:
            raise _NotDone

        return super().once(name, refuse)


def forecast(run: RunFolder, plan: Plan) -> str:
    finished: list[Result] = []
    opened: list[Length] = []

    def store(stage: str, key: str, length: Length) -> FolderStore:
        opened.append(length)
        return _Finished(run, stage, key, length)

    with suppress(_NotDone):
        for result in run_stages(plan, store):
            finished.append(result)
    if not finished:  # Of train's rounds, all that were opened but the last are done.
        past = len(opened) - 1
        rounds = (*[Length(0)] * past, *plan.settings.lengths("train")[past:])
        plan = replace(plan, settings=replace(plan.settings, rounds=rounds))
    done = max(len(finished) - ("train" not in plan.settings.stages), 0)
    scored = bool(finished) and _is_scored(plan, finished[0].model)
    return as_lines(plan, timetable(plan, timings_of(plan), done, scored))


def as_lines(plan: Plan, entries: list[Entry]) -> str:
    model, (width, height) = plan.start.model, plan.start.model.input_size
    parts = ", ".join(f"{entry.part} {_duration(entry.seconds)}" for entry in entries)
    total, training = sum(entry.seconds for entry in entries), sum(entry.training for entry in entries)
    return (
        f"Model: {model.architecture or 'as given'}, {model.parameters:,} weights, {width}×{height} pixels.\n"
        f"Plan: {parts}.\n"
        f"That is about {_duration(total)} from now" + (f", {_duration(training)} of it training." if training else ".")
    )


def _is_scored(plan: Plan, full: Model) -> bool:
    """Whether the user's cache has the float model's detections, going by the last picture."""
    key = model_key(ModelFile("float", "", plan.file(full)))
    with DetectionCache([key]) as cache:
        return any(cache.get(picture_key(sample.path)) for sample in plan.scored.samples[-1:])


def _duration(seconds: float) -> str:
    if seconds < 100:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.1f} min" if seconds < 600 else f"{seconds / 60:.0f} min"
