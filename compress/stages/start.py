"""The detector that a run starts from."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from compress.data.dataset import Dataset
from compress.data.fitting import Shapes
from compress.data.pictures import Size
from compress.errors import InputError
from compress.graph.model import Model
from compress.models.architectures import ARCHITECTURES, DEFAULT, new_detector, stride_of, with_new_head
from compress.models.weights import MAX_INPUT_PIXELS
from compress.stages.settings import Settings, Start
from compress.tasks.convdet.task import Anchors, ConvDet, convdet_of, croppable, with_detections

NMS_IOU = 0.45
MOST_UNSHARED = 5  # classes. With more, logits for every anchor would be most of the head.
DETECTIONS_AN_OBJECT = 1.5  # in the most crowded training picture
_SIDE_SHARE, _MOST_SIZES = 0.85, 6  # from one smaller input to the next, and how many there are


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
            return Beginning(_checked(model, given), False, tuple(given.kernels))
        if "train" not in settings.stages:
            raise InputError(
                f"the detector finds {', '.join(task.classes[:8])}, and its head does not fit --anchors or the classes "
                f"of {data.root}. Give --classes to match, or add train to --stages to learn a new head."
            )
    return _with_new_head(settings, given, data, shapes)


def architecture_of(start: Start) -> str:
    """As named, or else the one that the backbone's file is for."""
    suffix = Path(start.backbone or "").suffix.lower()
    fitting = (name for name, kind in ARCHITECTURES.items() if kind.backbone and suffix in kind.backbone.suffixes)
    return start.model or next(fitting, DEFAULT)


class Geometry(NamedTuple):
    input_size: Size
    strides: tuple[int, ...]  # of the heads, where an architecture has the choice
    anchors: Anchors


def geometry_for(start: Start, shapes: Shapes, given: Model | None = None) -> Geometry:
    """What `start` leaves open, fitted to the data. With a `given` model, for a new head on its body."""
    name = given.architecture if given else architecture_of(start)
    kind, anchors = ARCHITECTURES.get(name), _anchors(start)
    stride, has_scales = given.stride if given else stride_of(name), bool(kind and kind.has_scales)
    size = _plain(start.input_size or (kind and kind.input_size) or shapes.input_size(stride, has_scales))
    if given:
        strides = tuple(given.strides[name] for name in given.outputs)
    else:
        strides = shapes.strides(size) if has_scales and not len(anchors) % 2 else (16,)
    count = kind.anchors if kind else len(convdet_of(given).anchors) // len(strides)  # type: ignore[arg-type]
    return Geometry(size, strides, anchors or shapes.anchors(size, count, strides))


def _with_new_head(settings: Settings, given: Model | None, data: Dataset, shapes: Shapes) -> Beginning:
    start, name = settings.start, given.architecture if given else architecture_of(settings.start)
    kind, (size, strides, anchors) = ARCHITECTURES.get(name), geometry_for(start, shapes, given)
    usual = len(data.classes) > MOST_UNSHARED or bool(kind and kind.shared_classes)
    shared = usual if start.shared_classes is None else start.shared_classes
    voting = convdet_of(given).voting if given else True
    task = ConvDet(data.classes, anchors, nms_iou=NMS_IOU, voting=voting, shared_classes=shared)
    task = with_detections(task, max(task.max_detections, round(DETECTIONS_AN_OBJECT * shapes.most_objects)))
    # The papers' squared errors have almost no slope at the low confidence that a focal loss wants to start from.
    confidence = -5.0 if settings.recipe.loss == "quality" else 0.0
    head = start.head or (kind.head if kind else 3), settings.recipe.seed, confidence
    if len(anchors) % len(strides):
        raise InputError(f"--anchors: this model has {len(strides)} scales. Give the same number for each.")
    if given:
        model = with_new_head(_checked(replace(given, input_size=size), given), task, *head)
        return Beginning(model, True, tuple(name for name in model.kernels if name not in model.outputs))
    model = new_detector(name, task, size, *head, strides=strides)
    model, pretrained = _with_backbone(_checked(model, model), start.backbone)
    return Beginning(model, True, pretrained)


def _with_backbone(model: Model, file: str | None) -> tuple[Model, tuple[str, ...]]:
    backbone = ARCHITECTURES[model.architecture].backbone
    if not file or file == "none":
        return backbone.read(model, backbone.download()) if not file and backbone and backbone.download else (model, ())
    if not backbone:
        raise InputError(f"--backbone: {model.architecture} has no ImageNet weights to read. Leave it out.")
    return backbone.read(model, Path(file).expanduser())


def _checked(model: Model, as_made: Model) -> Model:
    stride = as_made.stride
    if min(model.input_size) < 2 * stride:
        raise InputError(f"--input_size is too small for this model. Make each side at least {2 * stride}.")
    try:
        model.shapes_at(model.input_size)
    except ValueError:
        width, height = as_made.input_size
        raise InputError(
            f"--input_size: this model's scales do not meet at that size. Give {width}x{height}, with each side "
            f"changed by any multiple of {stride}."
        ) from None
    return model


def crop_size_for(start: Start, model: Model, shapes: Shapes) -> Size:
    """The size of training pictures."""
    if not start.crop_size:
        kind = ARCHITECTURES.get(model.architecture)
        fitted = shapes.crop_size(model.input_size, model.stride, bool(kind and kind.has_scales))
        return (
            fitted
            if croppable(model) and not any(side % model.stride for side in model.input_size)
            else model.input_size
        )
    if start.crop_size != model.input_size and (not croppable(model) or any(n % model.stride for n in start.crop_size)):
        raise InputError(
            f"--crop_size must equal the input size, unless both are multiples of {model.stride}. Leave it out."
        )
    return _plain(start.crop_size)


def smaller_inputs(model: Model) -> list[Size]:
    """Of nearly its own shape, falling, in whole cells."""
    cells = (
        [round(side * _SIDE_SHARE**step / model.stride) for side in model.input_size]
        for step in range(1, _MOST_SIZES + 1)
    )
    sizes = ((columns * model.stride, rows * model.stride) for columns, rows in cells if min(columns, rows) >= 2)
    return [size for size in dict.fromkeys(sizes) if size != model.input_size]


def _anchors(start: Start) -> tuple[tuple[float, float], ...]:
    return tuple((float(width), float(height)) for width, height in start.anchors)


def _plain(size: Size) -> Size:
    return int(size[0]), int(size[1])
