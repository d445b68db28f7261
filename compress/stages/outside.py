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
from compress.data.pictures import Size
from compress.data.splits import with_splits
from compress.data.views import Views
from compress.errors import InputError
from compress.graph.model import Model
from compress.lite.picture_input import Framing
from compress.lite.writing import kernel_scales
from compress.models.outside import detector_interface, is_pruned, outside_model
from compress.reports.agreement import class_names, comparisons
from compress.reports.detections import Pictures
from compress.reports.rows import ModelFile
from compress.reports.training_pictures import seen_by
from compress.stages.plan import Plan
from compress.stages.settings import Settings, Shipping
from compress.stages.start import Beginning
from compress.tasks.outside.task import Classifier, drop_in_of

BITS = 8  # by default. Fewer levels starve the most sensitive layers, and the size is met by coarser steps anyway.
_PIXELS, _MOST_EXAMPLES, _VIEWS = 100_000_000, 1024, 2  # for statistics: over all examples, and views of a picture
_LEAST_INT8_AGREEMENT = 95.0  # Under this, a float model's activations stay floats.
_PICTURES_TO_TRY, _PICTURES_TO_CLIP = 200, 8
_DEFAULT_DROP = 5.0  # points of agreement, which come to about one of mAP


@dataclass
class OutsidePlan(Plan):
    original: ModelFile
    quantized: bool  # whether the original computes in 8 bits

    baseline: ClassVar[str] = "original"

    @cached_property
    def framing(self) -> Framing:
        interface = detector_interface(self.original)
        return interface.framing if interface else Framing(self.start.model.input_size)

    @cached_property
    def mosaics(self) -> Views:
        return Views(self.train.samples, self.framing)

    def other_inputs(self, model: Model) -> list[Size]:
        return []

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
    if kept := _class_numbers(original, names, classes) if classes else []:
        names = tuple(names[number] for number in kept)
    data, notes = _scorable(source, model, names, bool(classes), unlabelled)
    seen = seen_by(original.content, original.path, data)
    parts = partition(data, settings.train_split, settings.tune_split, settings.split, seen, recorded)
    splits = (settings.train_split, settings.tune_split or "tune", settings.split or "")
    train, tune, scored = (Pictures(data, *each, original=original) for each in zip(splits, parts[:3], strict=True))
    start = Beginning(replace(model, seen=seen.to_bytes()), False, tuple(model.kernels))
    settings = _adjusted(settings, data, len(train.samples))
    notes += parts.notes
    plan = OutsidePlan(settings, data, train, tune, scored, tuple(notes), start, model.input_size, original, quantized)
    plan = _starting_from(plan, _in_float(plan, kept))
    plan = _keeping_zeros(plan) if pruned else plan
    return plan if quantized else _with_fit_activations(plan)


def _check_settings(settings: Settings, original: ModelFile) -> None:
    if "train" in settings.stages:
        raise InputError(f"{original.file}: another tool's model is compressed, not trained. Take train off --stages.")
    fixed = {"anchors": settings.start.anchors, "crop_size": settings.start.crop_size}
    fixed |= {name: value != getattr(Shipping, name) for name, value in vars(settings.shipping).items()}
    if given := [name for name, value in fixed.items() if value]:
        raise InputError(f"--{given[0]}: {original.file} keeps its own, as a drop-in must. Leave the flag out.")


def _adjusted(settings: Settings, data: Dataset, pictures: int) -> Settings:
    """For a model that was trained for days on far more than these training `pictures`."""
    # It has few channels to spare, and minutes of training cannot bring back what they knew.
    search = replace(settings.search, bits_a_weight=1.7, trained_bits_gain=1.0, pictures_to_show=50)
    search = replace(search, default_drop=_DEFAULT_DROP) if data.metric == "agreement" else search
    # Rounding keeps only what the examples show, and these hold a few objects each, out of many classes.
    examples = min(max(_VIEWS * pictures, settings.methods.most_examples), _MOST_EXAMPLES)
    methods = replace(settings.methods, fewest_pixels=_PIXELS, most_examples=examples)
    # A channel that is quiet in a few pictures may be loud in others, and once amplified it wrecks those.
    methods = replace(methods, most_gain=1.0)
    # A range that clips changes answers, and agreement counts every change.
    return replace(settings, distil=True, search=search, methods=replace(methods, peak_quantile=1.0))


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


def _starting_from(plan: OutsidePlan, model: Model) -> OutsidePlan:
    return replace(plan, start=plan.start._replace(model=model))


def _in_float(plan: OutsidePlan, kept: Sequence[int]) -> Model:
    """The original's body, telling only of the `kept` classes if there are any."""
    from compress.models.clipping import with_clips
    from compress.stages.runner import calibration_of
    from compress.tasks.outside.silencing import with_only

    model = plan.start.model
    if plan.quantized:
        model = with_clips(model, np.stack(calibration_of(plan).pictures(_PICTURES_TO_CLIP)))
    return with_only(model, kept) if kept else model.in_float()


def _keeping_zeros(plan: OutsidePlan) -> OutsidePlan:
    """Slimming refits the layers, which would fill the zeros in. Only a budget of time outranks them."""
    settings, budget = plan.settings, plan.settings.budget
    if budget.is_timed or settings.stages != ("slim", "quantize"):
        return plan
    note = "The original is pruned, so it keeps its zeros and is not slimmed."
    return replace(plan, settings=replace(settings, stages=("quantize",)), notes=(*plan.notes, note))


def _with_fit_activations(plan: OutsidePlan) -> OutsidePlan:
    """Some float models lose more to int8 activations than to any rounding of their weights."""
    from compress.stages.runner import calibration_of

    model, budget = plan.start.model, plan.settings.budget
    if budget.is_timed:
        return plan
    whole = calibration_of(plan).in_int8(model, 16)
    scales = {name: kernel_scales(whole, name) for name in model.kernels}
    kernels = {name: np.round(kernel / scales[name]) * scales[name] for name, kernel in model.kernels.items()}
    floats = replace(model.with_weights(kernels), scales={name: scale.tolist() for name, scale in scales.items()})
    # Both have the same int8 weights, so that only the activations differ.
    trial, reference = (replace(plan.original, content=plan.file(each)) for each in (whole, floats))
    pictures = replace(plan.train, samples=plan.train.samples[:_PICTURES_TO_TRY], original=reference)
    (found,) = comparisons(drop_in_of(model), [trial], replace(pictures, data=plan.data.without_labels()))
    if found.agreement >= _LEAST_INT8_AGREEMENT:
        return plan
    note = (
        f"int8 activations would cost {100 - found.agreement:.0f} points of agreement, so the model still computes in "
        "floats, from weights stored in int8. With --speedup or --max_latency it computes in int8."
    )
    model = replace(model, task=msgspec.structs.replace(model.task, float_activations=True))
    return replace(_starting_from(plan, model), notes=(*plan.notes, note))
