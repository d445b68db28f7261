"""From `squeezedet run`'s flags to the pipeline's plan."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from compress.data.scenes import generated_scenes
from compress.graph.model import Model
from compress.lite.export import export
from compress.models.imported import any_weights
from compress.reports.training_pictures import seen_by
from compress.stages.plan import Plan, make_plan
from compress.stages.settings import Settings
from flags.run import RunFlags
from pipelines.arguments.inputs import open_data


def settings_of(flags: RunFlags) -> Settings:
    return Settings.of(asdict(flags), has_weights=flags.weights is not None)


def weights_path(flags: RunFlags) -> Path | None:
    """A run folder stands for its float model."""
    folder = flags.weights and (flags.weights / "weights" / "float.npz").is_file()
    return flags.weights / "weights" / "float.npz" if flags.weights and folder else flags.weights


def given_model(flags: RunFlags) -> Model | None:
    about: dict[str, Any] = {"input_size": flags.input_size and tuple(flags.input_size), "padding": flags.padding}
    anchors = [(float(width), float(height)) for width, height in flags.anchors]
    return (
        any_weights(path, classes=flags.head_classes, anchors=anchors, **about)
        if (path := weights_path(flags))
        else None
    )


def plan_of(flags: RunFlags, recorded: Mapping[str, Sequence[str]]) -> Plan:
    given = given_model(flags)
    data = open_data(flags if flags.data else replace(flags, data=generated_scenes()))
    if given and not given.seen and (known := seen_by(export(given), weights_path(flags), data)):
        given = replace(given, seen=known.to_bytes())  # Weights of 0.4.0 keep no record, but their run folder does.
    return make_plan(data, given, settings_of(flags), recorded)
