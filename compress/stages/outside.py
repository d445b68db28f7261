"""The plan for another tool's model, whose results are drop-ins and are set against the original file."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import ClassVar

import msgspec
import numpy as np

from compress.data.dataset import Dataset, class_index
from compress.data.formats import open_dataset
from compress.data.partition import partition
from compress.data.splits import with_splits
from compress.data.views import Views
from compress.errors import InputError
from compress.graph.model import Model
from compress.lite.picture_input import Framing
from compress.models.outside import detector_interface, is_pruned, outside_model
from compress.reports.agreement import class_names, comparisons
from compress.reports.detections import Pictures
from compress.reports.rows import ModelFile
from compress.reports.training_pictures import seen_by
from compress.stages.plan import Plan
from compress.stages.settings import Settings, Shipping
from compress.stages.start import Beginning
from compress.tasks.outside.task import Classifier, drop_in_of

_LEAST_INT8_AGREEMENT = 97.0  # Under this, a float model's activations stay floats.
_PICTURES_TO_TRY = 200


@dataclass
class OutsidePlan(Plan):
    original: ModelFile
    quantized: bool  # whether the original computes in 8 bits

    baseline: ClassVar[str] = "original"

    @property
    def framing(self) -> Framing:
        interface = detector_interface(self.original)
        return interface.framing if interface else Framing(self.start.model.input_size)

    @cached_property
    def mosaics(self) -> Views:
        return Views(self.train.samples, self.framing)

    def as_shipped(self, model: Model) -> Model:
        return model


def outside_plan(
    original: ModelFile,
    source: Path | Dataset,
    settings: Settings,
    classes: Sequence[str] = (),
    unlabelled: str | None = None,
    recorded: Mapping[str, Sequence[str]] | None = None,
) -> OutsidePlan:
    """`source` has the pictures, with or without labels. Of the model's classes, only `classes` are kept."""
    _check_settings(settings, original)
    model = outside_model(original)
    if settings.start.input_size and tuple(settings.start.input_size) != model.input_size:
        size = "x".join(map(str, model.input_size))
        raise InputError(f"--input_size: {original.file} takes {size}, and so must a drop-in. Leave the flag out.")
    names, quantized, pruned = _names_of(model, original), bool(model.ranges), is_pruned(model)
    if classes:
        from compress.tasks.outside.silencing import with_only

        kept = _class_numbers(original, names, classes)
        model, names = with_only(model, kept), tuple(names[number] for number in kept)
    data, notes = _scorable(source, model, names, bool(classes), unlabelled)
    seen = seen_by(original.content, original.path, data)
    parts = partition(data, settings.train_split, settings.tune_split, settings.split, seen, recorded)
    splits = (settings.train_split, settings.tune_split or "tune", settings.split or "")
    train, tune, scored = (Pictures(data, *each, original=original) for each in zip(splits, parts[:3], strict=True))
    start = Beginning(replace(model.in_float(), seen=seen.to_bytes()), False, tuple(model.kernels))
    settings = replace(settings, distil=True)
    notes += parts.notes
    plan = OutsidePlan(settings, data, train, tune, scored, tuple(notes), start, model.input_size, original, quantized)
    plan = _keeping_zeros(plan) if pruned else plan
    return plan if quantized else _with_fit_activations(plan)


def _check_settings(settings: Settings, original: ModelFile) -> None:
    if "train" in settings.stages:
        raise InputError(f"{original.file}: another tool's model is compressed, not trained. Take train off --stages.")
    fixed = {"anchors": settings.start.anchors, "crop_size": settings.start.crop_size}
    fixed |= {name: value != getattr(Shipping, name) for name, value in vars(settings.shipping).items()}
    if given := [name for name, value in fixed.items() if value]:
        raise InputError(f"--{given[0]}: {original.file} keeps its own, as a drop-in must. Leave the flag out.")


def _names_of(model: Model, original: ModelFile) -> tuple[str, ...]:
    """Of its classes, if it is a detector or a classifier."""
    if interface := detector_interface(original):
        return interface.labels
    return class_names(original) if isinstance(model.task, Classifier) else ()


def _class_numbers(original: ModelFile, names: Sequence[str], wanted: Sequence[str]) -> list[int]:
    if not names:
        raise InputError(f"--classes: {original.file} is no detector or classifier that we read. Leave the flag out.")
    numbers = [class_index(names, name) for name in wanted]
    if None in numbers:
        raise InputError(
            f"--classes: {original.file} has no class {wanted[numbers.index(None)]!r}. Name any of "
            f"{', '.join(names[:20])}{', ...' if names[20:] else ''}, or give it names with --class_names."
        )
    return sorted({number for number in numbers if number is not None})


def _scorable(
    source: Path | Dataset, model: Model, names: Sequence[str], only: bool, unlabelled: str | None
) -> tuple[Dataset, list[str]]:
    """The pictures, with labels only if the model can be scored on them. With `only`, on none but its own classes."""
    kind = "folders" if isinstance(model.task, Classifier) else "boxes"
    kinds = (kind, "pictures") if names else ("pictures",)
    data = source if isinstance(source, Dataset) else with_splits(open_dataset(source, (), unlabelled, kinds))
    known = tuple(name for name in data.classes if class_index(names, name) is not None)
    if not known or data.has_boxes != (kind == "boxes"):
        note = (
            "The labels name none of the model's classes, so agreement is scored. --rename or --class_names match them."
        )
        return data.without_labels(), [note] if data.classes else []
    if only or len(known) == len(data.classes):
        return replace(data, classes=known), []
    others = ", ".join([name for name in data.classes if name not in known][:12])
    return data, [f"The model has no class {others}, which then scores 0. --rename or --classes mends that."]


def _keeping_zeros(plan: OutsidePlan) -> OutsidePlan:
    """Slimming refits the layers, which would fill the zeros in. Only a budget of time outranks them."""
    settings, budget = plan.settings, plan.settings.budget
    if budget.max_latency or budget.speedup > 1 or settings.stages != ("slim", "quantize"):
        return plan
    note = "The original is pruned, so it keeps its zeros and is not slimmed."
    return replace(plan, settings=replace(settings, stages=("quantize",)), notes=(*plan.notes, note))


def _with_fit_activations(plan: OutsidePlan) -> OutsidePlan:
    """Some float models lose more to int8 activations than to any rounding of their weights."""
    model, budget = plan.start.model, plan.settings.budget
    if budget.max_latency or budget.speedup > 1:
        return plan
    from compress.stages.runner import calibration_of

    trial = replace(plan.original, name="int8", content=plan.file(calibration_of(plan).in_int8(model, 16)))
    pictures = replace(plan.train, data=plan.data.without_labels(), samples=plan.train.samples[:_PICTURES_TO_TRY])
    (found,) = comparisons(drop_in_of(model), [trial], pictures)
    if found.agreement >= _LEAST_INT8_AGREEMENT:
        return plan
    note = (
        f"All in int8, the model agrees with the original only {np.floor(found.agreement):.0f}%, so it still computes "
        "in floats, from weights stored in int8. --speedup or --max_latency has it compute in int8."
    )
    model = replace(model, task=msgspec.structs.replace(model.task, float_activations=True))
    return replace(plan, start=plan.start._replace(model=model), notes=(*plan.notes, note))
