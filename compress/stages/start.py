"""The detector that a run starts from."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from compress.data.dataset import Dataset
from compress.data.fitting import Shapes
from compress.data.pictures import Size
from compress.errors import InputError
from compress.graph.model import Model
from compress.models import backbone
from compress.models.architectures import ARCHITECTURES, new_detector, stride_of, with_new_head
from compress.models.weights import MAX_INPUT_PIXELS
from compress.stages.settings import Settings, Start
from compress.tasks.convdet.task import ConvDet, convdet_of, croppable, with_detections

NMS_IOU = 0.45
MOST_UNSHARED = 5  # classes. With more, logits for every anchor would be most of the head.
DETECTIONS_AN_OBJECT = 1.5  # in the most crowded training picture


class Beginning(NamedTuple):
    model: Model
    new_head: bool
    pretrained: tuple[str, ...]  # the layers that have learnt before this run


def starting_model(settings: Settings, given: Model | None, data: Dataset, shapes: Shapes) -> Beginning:
    start = settings.start
    for name, size in (("input_size", start.input_size), ("crop_size", start.crop_size)):
        if size and size[0] * size[1] > MAX_INPUT_PIXELS:
            raise InputError(
                f"--{name} is past the limit of {MAX_INPUT_PIXELS:,} pixels, or 2048x2048. Make it smaller."
            )
    if given:
        task = convdet_of(given)
        if data.in_order_of(task.classes) and _anchors(start) in ((), task.anchors):
            model = replace(given.in_float(), input_size=_plain(start.input_size or given.input_size))
            return Beginning(_checked(model), False, tuple(given.kernels))
        if "train" not in settings.stages:
            raise InputError(
                f"the detector finds {', '.join(task.classes[:8])}, and its head does not fit --anchors or the classes "
                f"of {data.root}. Give --classes to match, or add train to --stages to learn a new head."
            )
    return _with_new_head(settings, given, data, shapes)


def _with_new_head(settings: Settings, given: Model | None, data: Dataset, shapes: Shapes) -> Beginning:
    start, name = settings.start, given.architecture if given else settings.start.model
    kind = ARCHITECTURES.get(name)
    size = _plain(
        start.input_size or (kind and kind.input_size) or shapes.input_size(given.stride if given else stride_of(name))
    )
    anchors = _anchors(start) or shapes.anchors(size, kind.anchors if kind else len(convdet_of(given).anchors))  # type: ignore[arg-type]
    shared = len(data.classes) > MOST_UNSHARED if start.shared_classes is None else start.shared_classes
    shared = shared or bool(kind and kind.shared_classes)
    task = ConvDet(
        data.classes,
        anchors,
        nms_iou=NMS_IOU,
        voting=convdet_of(given).voting if given else True,
        shared_classes=shared,
    )
    task = with_detections(task, max(task.max_detections, round(DETECTIONS_AN_OBJECT * shapes.most_objects)))
    # The papers' squared errors have almost no slope at the low confidence that a focal loss wants to start from.
    head = start.head, settings.recipe.seed, -5.0 if settings.recipe.loss == "quality" else 0.0
    if given:
        model = with_new_head(replace(given, input_size=size), task, *head)
        return Beginning(_checked(model), True, tuple(name for name in model.kernels if name not in model.outputs))
    model = _checked(new_detector(name, task, size, *head))
    if not _takes_backbone(start):
        return Beginning(model, True, ())
    file = Path(start.backbone).expanduser() if start.backbone else backbone.cached_backbone()
    return Beginning(backbone.with_backbone(model, file), True, backbone.LAYERS)


def _takes_backbone(start: Start) -> bool:
    if start.backbone not in (None, "none") and not ARCHITECTURES[start.model].has_backbone:
        raise InputError(f"--backbone: {start.model} has no ImageNet weights to read. Leave it out, or give --weights.")
    return start.backbone != "none" and ARCHITECTURES[start.model].has_backbone


def _checked(model: Model) -> Model:
    if min(model.input_size) < 2 * model.stride:
        raise InputError(f"--input_size is too small for this model. Make each side at least {2 * model.stride}.")
    if len(convdet_of(model).anchors) % len(model.outputs):
        raise InputError(f"--anchors: this model has {len(model.outputs)} scales. Give the same number for each.")
    return model


def crop_size_for(start: Start, model: Model, shapes: Shapes) -> Size:
    """The size of training pictures."""
    if not start.crop_size:
        return shapes.crop_size(model.input_size, model.stride) if croppable(model) else model.input_size
    if start.crop_size != model.input_size and (not croppable(model) or any(n % model.stride for n in start.crop_size)):
        raise InputError(
            f"--crop_size must equal the input size, unless both are multiples of {model.stride}. Leave it out."
        )
    return _plain(start.crop_size)


def _anchors(start: Start) -> tuple[tuple[float, float], ...]:
    return tuple((float(width), float(height)) for width, height in start.anchors)


def _plain(size: Size) -> Size:
    return int(size[0]), int(size[1])
