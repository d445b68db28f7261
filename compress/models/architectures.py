"""Our detectors: the list of their bodies, and a ConvDet head for any of them."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from compress.graph.model import Model
from compress.graph.node import INPUT
from compress.graph.operators.window import Padding
from compress.graph.sketch import Sketch, random_kernel
from compress.models import caffe, darknet, mobilenetv4, squeezedet, squeezenet, yolo
from compress.models.layout import Layout
from compress.tasks.convdet.task import ConvDet, head_of
from compress.training.recipe import Augmentation


class Backbone(NamedTuple):
    """ImageNet weights to start from."""

    read: Callable[[Model, Path], tuple[Model, tuple[str, ...]]]  # It gives the names of the layers that it fills too.
    suffixes: tuple[str, ...]  # of its files
    download: Callable[[], Path] | None = None


class Architecture(NamedTuple):
    body: Callable[[Sketch, Layout], dict[str, str]]  # It gives each head's name and what that reads, finest first.
    anchors: int  # how many a new detector gets for each scale
    backbone: Backbone | None = None
    head: int = 3  # the side of its kernel
    frozen: int = 1  # how many of the first convolutions are left alone, if they come trained
    zoom: float = Augmentation.zoom
    has_scales: bool = False
    shared_classes: bool = False
    input_size: tuple[int, int] | None = None  # None: fitted to the data


DEFAULT = "mobilenetv4"
ARCHITECTURES = {
    "mobilenetv4": Architecture(
        mobilenetv4.mobilenetv4,
        anchors=3,
        backbone=Backbone(mobilenetv4.with_imagenet, (".safetensors",), mobilenetv4.WEIGHTS.cached),
        head=1,
        frozen=3,
        zoom=1.5,
        has_scales=True,
        shared_classes=True,
    ),
    "squeezedet": Architecture(
        squeezedet.squeezedet, 9, Backbone(squeezenet.with_imagenet, (".h5", ".hdf5"), squeezenet.cached_backbone)
    ),
    "fast_yolo": Architecture(
        yolo.fast_yolo, 2, Backbone(darknet.with_imagenet, (".weights",)), shared_classes=True, input_size=(448, 448)
    ),
    "googlenet": Architecture(
        yolo.googlenet, 2, Backbone(caffe.with_imagenet, (".onnx",)), shared_classes=True, input_size=(448, 448)
    ),
}


def is_standardised(model: Model) -> bool:
    """Whether it is trained by `training.standardising`. SqueezeDet is rescaled, as its presets assume."""
    return model.architecture != "squeezedet"


def sketched(
    architecture: str, padding: Padding = "same", input_size: tuple[int, int] = (1024, 1024), **layout: Any
) -> tuple[Sketch, tuple[str, ...]]:
    """Its nodes and its outputs. The heads are one channel wide, until a task says what they need."""
    net = Sketch(input_size)
    features = ARCHITECTURES[architecture].body(net, Layout(padding, **layout))
    return net, tuple(net.conv(name, source, 1, 1, activation=None) for name, source in features.items())


def stride_of(architecture: str) -> int:
    """Input pixels from one cell of its coarsest tensor to the next."""
    net, _ = sketched(architecture)
    return net.shapes[INPUT][1] // min(shape[1] for shape in net.shapes.values() if shape[1] > 1)


def new_detector(
    architecture: str,
    task: ConvDet,
    input_size: tuple[int, int],
    head_size: int = 3,
    seed: int = 0,
    confidence: float = -5.0,
    **layout: Any,
) -> Model:
    """With random weights."""
    net, outputs = sketched(architecture, input_size=input_size, **layout)
    weights = net.random_weights(np.random.default_rng(seed))
    body = Model(tuple(net.nodes), outputs, input_size, task, *weights, architecture=architecture)
    return with_new_head(body, task, head_size, seed, confidence)


def with_new_head(body: Model, task: ConvDet, head_size: int = 3, seed: int = 0, confidence: float = -5.0) -> Model:
    """The same body under a head for `task` that starts quiet, at a `confidence` logit."""
    rng, width, kernels = np.random.default_rng([seed, 1]), task.width(len(body.outputs)), {}
    for name in body.outputs:
        kernels[name] = random_kernel((head_size, head_size, body.kernels[name].shape[2], width), 0.25, rng)
    model = replace(body.with_weights(kernels, dict.fromkeys(kernels, np.zeros(width))), task=task)
    bias = np.zeros(width)
    bias[head_of(model).parts["confidence"]] = confidence
    return model.with_weights({}, dict.fromkeys(kernels, bias))
