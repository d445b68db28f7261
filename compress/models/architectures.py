"""Our detectors: the list of their bodies, and a ConvDet head for any of them."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from compress.graph.model import Model
from compress.graph.node import INPUT
from compress.graph.operators.window import Padding
from compress.graph.sketch import Sketch, random_kernel
from compress.models import squeezedet, yolo
from compress.tasks.convdet.task import ConvDet, head_of


class Architecture(NamedTuple):
    body: Callable[[Sketch, Padding], dict[str, str]]  # It gives each head's name and what that reads, finest first.
    anchors: int  # how many a new detector gets, over all its scales
    shared_classes: bool = False
    input_size: tuple[int, int] | None = None  # None: fitted to the data
    has_backbone: bool = False


ARCHITECTURES = {
    "squeezedet": Architecture(squeezedet.squeezedet, 9, has_backbone=True),
    "fast_yolo": Architecture(yolo.fast_yolo, 2, True, (448, 448)),
    "googlenet": Architecture(yolo.googlenet, 2, True, (448, 448)),
}


def sketched(architecture: str, padding: Padding = "same") -> tuple[Sketch, tuple[str, ...]]:
    """Its nodes and its outputs. The heads are one channel wide, until a task says what they need."""
    net = Sketch()
    features = ARCHITECTURES[architecture].body(net, padding)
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
    padding: Padding = "same",
) -> Model:
    """With random weights."""
    net, outputs = sketched(architecture, padding)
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
