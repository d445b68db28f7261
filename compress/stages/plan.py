"""What a run will do, worked out and checked before anything is trained."""

from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from typing import ClassVar

import msgspec

from compress.budget.limits import Budget
from compress.data.dataset import Dataset
from compress.data.fitting import Shapes
from compress.data.mosaic import Mosaics
from compress.data.partition import partition
from compress.data.pictures import Size
from compress.data.seen import Seen
from compress.errors import InputError
from compress.graph.model import NO_LICENCE, Model
from compress.lite.export import export
from compress.lite.picture_input import Framing
from compress.models.architectures import ARCHITECTURES, is_standardised
from compress.reports.detections import Pictures
from compress.stages.settings import Settings
from compress.stages.start import Beginning, crop_size_for, smaller_inputs, starting_model
from compress.tasks.convdet.task import convdet_of, croppable, with_detections, with_room_for
from compress.training.recipe import Length, Recipe

_TWO_ROUNDS_SECONDS, _TWO_ROUNDS_SECONDS_A_PICTURE = 150, 0.2
_FIRST_ROUND = 0.65  # of the time
_KITTI_LICENCE = "CC BY-NC-SA 3.0, non-commercial use only: trained on KITTI (Geiger, Lenz and Urtasun 2012)"


@dataclass
class Plan:
    settings: Settings
    data: Dataset
    train: Pictures
    tune: Pictures  # for curves and choices
    scored: Pictures  # for the report alone
    notes: tuple[str, ...]  # on pictures that were left out
    start: Beginning
    crop_size: Size
    teacher: Model | None = field(default=None, kw_only=True)  # whose features `train` learns
    most_objects: int = field(default=0, kw_only=True)  # in a training picture

    baseline: ClassVar[str] = "float"  # the name of the row that the others are set against

    @property
    def recipe(self) -> Recipe:
        recipe, kind = self.settings.recipe, ARCHITECTURES.get(self.start.model.architecture)
        zoom = self.settings.zoom or (kind or recipe.augmentation).zoom
        return replace(recipe, augmentation=replace(recipe.augmentation, canvas=self.crop_size, zoom=zoom))

    @cached_property
    def framing(self) -> Framing:
        return Framing(self.start.model.input_size)

    @cached_property
    def mosaics(self) -> Mosaics:
        return Mosaics(self.train.samples, self.data.classes, self.start.model.input_size)

    @cached_property
    def seen(self) -> Seen:
        """The pictures that a model has learnt from once a stage has run."""
        return seen_by(self.start.model, self.teacher) | Seen.of(self.train.samples)

    def for_budget(self, budget: Budget) -> Plan:
        """The same for one of its sizes. It shares the decoded pictures."""
        plan, search = copy(self), self.settings.search
        if budget != self.settings.budget:  # The further sizes' rows are a curve already.
            search = replace(search, curve_factors=())
        plan.settings, plan.mosaics = replace(self.settings, budget=budget, search=search), self.mosaics
        return plan

    def other_inputs(self, model: Model) -> list[Size]:
        """The sizes that `slim` may give the model in place of its own."""
        asked = self.settings.start
        is_free = self.settings.budget.is_timed and not (asked.input_size or asked.crop_size)
        return smaller_inputs(model) if is_free and croppable(model) else []

    def for_input(self, model: Model) -> Plan:
        """The same, with its pictures at the size that `model` takes."""
        if model.input_size == self.start.model.input_size:
            return self
        start = self.start._replace(model=replace(self.start.model, input_size=model.input_size))
        width, height = map(min, self.crop_size, model.input_size, strict=True)
        return replace(self, start=start, crop_size=(width, height))

    def as_shipped(self, model: Model) -> Model:
        """With the settings that change the file but not the weights, and so redo no training."""
        asked, task = self.settings.shipping, convdet_of(model)
        inherited = model.licence if model.licence != NO_LICENCE or not self.data.is_kitti else _KITTI_LICENCE
        voting = task.voting if asked.voting is None else asked.voting
        task = msgspec.structs.replace(task, nms_iou=asked.nms_iou or task.nms_iou, voting=voting, threshold=None)
        task = with_detections(task, asked.max_detections) if asked.max_detections else task
        task = with_room_for(task, self.most_objects) if "train" in self.settings.stages else task
        return replace(model, task=task, licence=asked.licence or inherited)

    def file(self, model: Model) -> bytes:
        return export(self.as_shipped(model), self.settings.shipping.postprocess)


def make_plan(
    data: Dataset,
    given: Model | None,
    settings: Settings,
    recorded: Mapping[str, Sequence[str]] | None = None,
    teacher: Model | None = None,
) -> Plan:
    """`recorded` has the ids of an earlier run's "train", "tune" and "scored" pictures, which keep their sides."""
    seen = seen_by(given, teacher)
    parts = partition(data, settings.train_split, settings.tune_split, settings.split, seen, recorded)
    data = (given and data.in_order_of(convdet_of(given).classes)) or data
    shapes = Shapes(parts.train, data.classes)
    start = starting_model(settings, given, data, shapes)
    settings = _in_rounds(settings, start.model, len(parts.train))
    train = Pictures(data, settings.train_split, parts.train)
    tune = Pictures(data, settings.tune_split or "tune", parts.tune)
    scored = Pictures(data, settings.split or "", parts.scored)
    crop_size = crop_size_for(settings.start, start.model, shapes)
    plan = Plan(settings, data, train, tune, scored, parts.notes, start, crop_size)
    return replace(plan, teacher=teacher and teacher.in_float(), most_objects=shapes.most_objects)


def _in_rounds(settings: Settings, model: Model, pictures: int) -> Settings:
    """A round on hard examples pays once every picture has been seen several times."""
    seconds = settings.lengths("train")[0].seconds if "train" in settings.stages else 0
    if not is_standardised(model) or seconds < max(_TWO_ROUNDS_SECONDS, _TWO_ROUNDS_SECONDS_A_PICTURE * pictures):
        return settings
    first = Length.of(_FIRST_ROUND * seconds)
    return replace(settings, rounds=(first, Length.of(seconds - first.seconds)))


def seen_by(*models: Model | None) -> Seen:
    try:
        return reduce(Seen.__or__, (Seen.from_bytes(each.seen) for each in models if each and each.seen), Seen())
    except ValueError:
        raise InputError("the weights' record of their training pictures is damaged. Copy them again.") from None
