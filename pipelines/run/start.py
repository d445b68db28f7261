"""The detector that a run starts from."""

from dataclasses import replace
from pathlib import Path

from compress.data.dataset import Dataset
from compress.data.fitting import Shapes
from compress.data.pictures import Size
from compress.errors import InputError
from compress.models.backbone import cached_backbone, with_backbone
from compress.models.detector import ARCHITECTURES, Description, Detector, graph_of, new_detector
from compress.models.graph import stride
from compress.models.imported import any_weights
from flags.run import RunFlags

_NMS_IOU = 0.45
_MOST_UNSHARED = 5  # classes. With more, logits for every anchor would be most of the head.
_KITTI_LICENCE = "CC BY-NC-SA 3.0, non-commercial use only: trained on KITTI (Geiger, Lenz and Urtasun 2012)"


def given_detector(flags: RunFlags) -> Detector | None:
    size = (flags.input_size.width, flags.input_size.height) if flags.input_size else None
    return (
        any_weights(flags.weights, size, flags.padding, flags.head_classes, _anchors(flags)) if flags.weights else None
    )


def takes_backbone(flags: RunFlags) -> bool:
    if flags.backbone not in (None, "none") and not ARCHITECTURES[flags.model].has_backbone:
        raise InputError(f"--backbone: {flags.model} has no ImageNet weights to read. Leave it out, or give --weights.")
    return flags.backbone != "none" and ARCHITECTURES[flags.model].has_backbone


def starting_detector(
    flags: RunFlags, given: Detector | None, data: Dataset, shapes: Shapes, trains: bool
) -> tuple[Detector, bool]:
    """The detector that the first stage takes, and whether its head is new."""
    same_anchors = given and _anchors(flags) in ((), given.description.anchors)
    if given and data.in_order_of(given.description.classes) and same_anchors:
        width, height = flags.input_size or given.description.input_size
        about = replace(given.description, input_size=(width, height))
        return Detector(about, given.kernels, given.biases), False
    if given and not trains:
        raise InputError(
            f"{flags.weights} finds {', '.join(given.description.classes[:8])}, and its head does not fit --anchors or "
            f"the classes of {data.root}. Give --classes to match, or add train to --stages to learn a new head."
        )
    about = given.description if given else Description(flags.model, (), (0, 0), (), std=(64.0,) * 3)
    kind = ARCHITECTURES[about.model]
    width, height = flags.input_size or kind.input_size or shapes.input_size(stride(graph_of(about)))
    anchors = _anchors(flags) or shapes.anchors((width, height), kind.anchors)
    about = replace(about, classes=data.classes, input_size=(width, height), anchors=anchors, nms_iou=_NMS_IOU)
    shared = len(data.classes) > _MOST_UNSHARED if flags.shared_classes is None else flags.shared_classes
    about = replace(about, anchor_centres="cell", shared_classes=shared)
    # The papers' squared errors have almost no slope at the low confidence that a focal loss wants to start from.
    detector = new_detector(about, flags.head, flags.seed, given, -5.0 if flags.loss == "quality" else 0.0)
    if not given and takes_backbone(flags):
        detector = with_backbone(detector, Path(flags.backbone).expanduser() if flags.backbone else cached_backbone())
    return detector, True


def as_shipped(detector: Detector, flags: RunFlags, data: Dataset) -> Detector:
    """With the settings that change the file but not the weights, and so redo no training."""
    about = detector.description
    inherited = about.licence if about.licence != Description.licence else None
    licence = flags.licence or inherited or (_KITTI_LICENCE if data.metric == "kitti_ap11" else about.licence)
    nms_iou, max_detections = flags.nms_iou or about.nms_iou, flags.max_detections or about.max_detections
    voting = about.voting or flags.weights is None if flags.voting is None else flags.voting
    about = replace(about, nms_iou=nms_iou, voting=voting, max_detections=max_detections, licence=licence)
    return replace(detector, description=about)


def crop_size_for(flags: RunFlags, detector: Detector, shapes: Shapes) -> Size:
    """The size of training pictures."""
    about, pitch = detector.description, stride(detector.graph)
    if min(about.input_size) < 2 * pitch:
        raise InputError(f"--input_size is too small for this model. Make each side at least {2 * pitch}.")
    if not flags.crop_size:
        return shapes.crop_size(detector)
    if flags.crop_size != about.input_size and (not detector.croppable or any(n % pitch for n in flags.crop_size)):
        raise InputError(f"--crop_size must equal the input size, unless both are multiples of {pitch}. Leave it out.")
    return flags.crop_size.width, flags.crop_size.height


def _anchors(flags: RunFlags) -> tuple[tuple[float, float], ...]:
    return tuple((float(width), float(height)) for width, height in flags.anchors)
