"""From `squeezedet run`'s flags to the pipeline's plan."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from compress.data.scenes import generated_scenes
from compress.errors import InputError
from compress.graph.model import Model
from compress.lite.export import export
from compress.models.converted import kind_of
from compress.models.imported import any_weights
from compress.models.outside import as_original, original_at
from compress.models.weights import load_weights
from compress.reports.rows import ModelFile
from compress.reports.training_pictures import seen_by
from compress.stages.outside import BITS, outside_plan
from compress.stages.plan import Plan, make_plan
from compress.stages.settings import Settings
from compress.tasks.outside.task import DropIn
from flags.run import RunFlags
from pipelines.arguments.hints import hints_of
from pipelines.arguments.inputs import open_data


def settings_of(flags: RunFlags) -> Settings:
    return Settings.of(asdict(flags), has_weights=flags.weights is not None)


def weights_path(given: Path | None) -> Path | None:
    """A run folder stands for its float model, or for the original that it compressed."""
    inside = (given / name for name in ("models/original.tflite", "weights/float.npz") if given)
    return next((path for path in inside if path.is_file()), given)


def given_model(flags: RunFlags) -> Model | None:
    about: dict[str, Any] = {"input_size": flags.input_size and tuple(flags.input_size), "padding": flags.padding}
    anchors = [(float(width), float(height)) for width, height in flags.anchors]
    return (
        any_weights(path, classes=flags.head_classes, anchors=anchors, **about)
        if (path := weights_path(flags.weights))
        else None
    )


def plan_of(flags: RunFlags, recorded: Mapping[str, Sequence[str]]) -> Plan:
    path, teacher = weights_path(flags.weights), _teacher(flags)
    if path and kind_of(path):
        size = flags.input_size and (int(flags.input_size[0]), int(flags.input_size[1]))
        return _outside_plan(original_at(path, hints_of(flags, flags.rename), size), flags, recorded)
    given = given_model(flags)
    if given and isinstance(given.task, DropIn):
        return _outside_plan(as_original(given, str(path), hints_of(flags, flags.rename)), flags, recorded)
    data = open_data(flags if flags.data else replace(flags, data=generated_scenes()))
    if given and not given.seen and (known := seen_by(export(given), weights_path(flags.weights), data)):
        given = replace(given, seen=known.to_bytes())  # Weights of 0.4.0 keep no record, but their run folder does.
    return make_plan(data, given, settings_of(flags), recorded, teacher)


def _teacher(flags: RunFlags) -> Model | None:
    if not (path := weights_path(flags.teacher)):
        return None
    if "train" not in settings_of(flags).stages:
        raise InputError("--teacher is for the train stage, which this run leaves out. Add train to --stages.")
    if path.suffix.lower() not in (".npz", ".json") or isinstance((teacher := load_weights(path)).task, DropIn):
        raise InputError(f"--teacher: {path} is not a detector of ours. Give its .npz file, or its run folder.")
    return teacher


def _outside_plan(original: ModelFile, flags: RunFlags, recorded: Mapping[str, Sequence[str]]) -> Plan:
    if flags.data is None:
        raise InputError(
            "--data is missing. Give a folder of pictures like those that the app sees. They need no labels."
        )
    settings = settings_of(replace(flags, bits=flags.bits or BITS))
    return outside_plan(original, flags.data, settings, flags.classes, flags.unlabelled, recorded)
