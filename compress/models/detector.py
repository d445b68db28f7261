"""A detector as plain arrays: what every stage takes and gives."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import NamedTuple

import numpy as np

from compress.models import squeezedet, yolo
from compress.models.graph import INPUT, Graph, convs, shapes, stride
from compress.tasks.convdet.head import Head

FLAT_PICTURE = 1e-2  # added to a picture's variance, so that a blank one can be standardised


class Architecture(NamedTuple):
    graph: Callable[[int, str], Graph]  # from the head's width and the padding
    anchors: int  # how many a new detector gets
    shared_classes: bool = False
    input_size: tuple[int, int] | None = None  # None: fitted to the data
    has_backbone: bool = False


ARCHITECTURES = {
    "squeezedet": Architecture(squeezedet.graph, 9, has_backbone=True),
    "fast_yolo": Architecture(yolo.fast_yolo, 2, True, (448, 448)),
    "googlenet": Architecture(yolo.googlenet, 2, True, (448, 448)),
}


@dataclass(frozen=True)
class Description:
    """Everything about a detector but its weights. Its fields are the keys of the weights' JSON file."""

    model: str
    classes: tuple[str, ...]
    input_size: tuple[int, int]
    anchors: tuple[tuple[float, float], ...]
    channel_order: str = "rgb"
    mean: tuple[float, ...] = (123.68, 116.779, 103.939)
    std: tuple[float, ...] = (1.0, 1.0, 1.0)
    anchor_centres: str = "cell"
    padding: str = "same"
    nms_iou: float = 0.4
    max_detections: int = 100
    licence: str = "Not stated"
    standardised: bool = False  # each picture is first brought to a mean of 0 and a deviation of 1
    voting: bool = False  # each box is averaged with those that it suppresses
    shared_classes: bool = False  # a cell's anchors read one set of class logits, as YOLO's always do

    @property
    def shares_classes(self) -> bool:
        return self.shared_classes or ARCHITECTURES[self.model].shared_classes


@dataclass(frozen=True)
class Detector:
    description: Description
    kernels: Mapping[str, np.ndarray]  # float32 [height, width, in, out], by layer
    biases: Mapping[str, np.ndarray]
    # Set by quantization. A kernel is whole multiples of its step (one, or one for each output channel), and each
    # int8 tensor has its (low, high).
    steps: Mapping[str, Sequence[float]] = field(default_factory=dict)
    ranges: Mapping[str, tuple[float, float]] = field(default_factory=dict)

    @property
    def graph(self) -> Graph:
        return graph_of(self.description)

    @property
    def parameters(self) -> int:
        return sum(array.size for array in (*self.kernels.values(), *self.biases.values()))

    @property
    def croppable(self) -> bool:
        """Whether the cells of a smaller picture lie as the input's do, so that it can be trained on crops."""
        about, pitch = self.description, stride(self.graph)
        whole = not any(side % pitch for side in about.input_size)
        return whole and about.anchor_centres == "cell" and about.padding == "same"

    @property
    def digest(self) -> str:
        """The same for the same description and weights, however they were stored."""
        # Keys at their defaults are left out, so that a later release can add keys and still resume a run.
        said = {
            key: value for key, value in asdict(self.description).items() if value != getattr(Description, key, None)
        }
        digest = hashlib.sha1(json.dumps([said, self.steps, self.ranges]).encode())
        for array in (*self.kernels.values(), *self.biases.values()):
            digest.update(array.tobytes())
        return digest.hexdigest()

    def shapes(self, input_size: tuple[int, int] | None = None) -> dict[str, tuple[int, int, int]]:
        kernels = {name: kernel.shape for name, kernel in self.kernels.items()}
        return shapes(self.graph, input_size or self.description.input_size, kernels)

    def head(self, input_size: tuple[int, int] | None = None) -> Head:
        """The head on pictures of `input_size`, by default the detector's own."""
        about, size = self.description, input_size or self.description.input_size
        rows, columns, _ = self.shapes(size)[self.graph[-1].name]
        return Head(
            len(about.classes),
            about.anchors,
            about.anchor_centres,
            size,
            (columns, rows),
            about.nms_iou,
            about.max_detections,
            about.shares_classes,
            about.voting,
        )

    def with_weights(
        self, kernels: Mapping[str, np.ndarray], biases: Mapping[str, np.ndarray] | None = None
    ) -> "Detector":
        """A float detector with these layers replaced."""
        kernels, biases = {**self.kernels, **kernels}, {**self.biases, **(biases or {})}
        return Detector(self.description, _float32(kernels), _float32(biases))

    def reading_rgb(self) -> "Detector":
        """The same function, reading RGB with one `std` for all channels, as an int8 input needs."""
        about = self.description
        if about.channel_order == "rgb" and len(set(about.std)) == 1:
            return self
        order = slice(None, None, 1 if about.channel_order == "rgb" else -1)
        std = float(np.mean(about.std))
        gain = (std / np.array(about.std))[:, None]
        first = {c.name: (self.kernels[c.name] * gain)[:, :, order] for c in convs(self.graph) if c.source == INPUT}
        about = replace(about, channel_order="rgb", mean=about.mean[order], std=(std,) * 3)
        return replace(self.with_weights(first), description=about)


def graph_of(description: Description) -> Graph:
    width = Head.width(len(description.anchors), len(description.classes), description.shares_classes)
    return ARCHITECTURES[description.model].graph(width, description.padding)


def new_detector(
    description: Description, head_size: int = 3, seed: int = 0, body: Detector | None = None, confidence: float = -5.0
) -> Detector:
    """Random weights (He et al. 2015) or else `body`'s, under a head that starts quiet, at a `confidence` logit."""
    rng = np.random.default_rng(seed)
    graph = graph_of(description)
    layers = convs(graph)
    sizes = body.shapes() if body else shapes(graph, description.input_size)
    kernels, biases = (dict(body.kernels), dict(body.biases)) if body else ({}, {})
    for layer in layers[-1:] if body else layers:
        size, gain = (head_size, 0.25) if layer is graph[-1] else (layer.size, 2**0.5)
        shape = (size, size, sizes[layer.source][2], layer.width)
        kernels[layer.name] = rng.normal(0, gain / np.sqrt(np.prod(shape[:3])), shape)
        biases[layer.name] = np.zeros(layer.width)
    detector = Detector(description, _float32(kernels), _float32(biases))
    detector.biases[graph[-1].name][detector.head().parts["confidence"]] = confidence
    return detector


def _float32(arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {name: np.asarray(array, np.float32) for name, array in arrays.items()}
