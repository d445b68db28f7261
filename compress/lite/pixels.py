"""A file's uint8 input, and the normalisation inside it."""

from dataclasses import replace

import numpy as np

from compress.graph.folding import first_layers
from compress.graph.model import FLAT_PICTURE, Model
from compress.graph.node import INPUT
from compress.lite.builder import Builder, Grid, Tensor

PIXELS = Grid(1.0)
_STANDARD_SCORES = Grid.spanning(-3.0, 5.0)  # Lights reach further above a picture's mean than shadows do below.


def from_pixels(b: Builder, model: Model) -> tuple[Tensor, Tensor, Model]:
    """The input, that less a mean, and the model with the rest of its normalisation moved into its first layers."""
    picture = b.tensor(model.shapes[INPUT], np.uint8, PIXELS)
    centred, taken = _centred(b, picture, model)
    (mean, std, _), kernels, biases, scales = model.normalisation, {}, {}, dict(model.scales)
    for name in (layer.name for layer in first_layers(model) or ()):
        kernels[name] = model.kernels[name] / np.array(std, np.float32)
        biases[name] = model.biases[name] + (taken - mean) @ model.kernels[name].sum((0, 1)) / std
        scales |= {name: np.divide(model.scales[name], std).tolist()} if name in model.scales else {}
    folded = replace(model.with_weights(kernels, biases), scales=scales, ranges=model.ranges)
    return picture, centred, folded


def _centred(b: Builder, picture: Tensor, model: Model) -> tuple[Tensor, np.ndarray]:
    """What the first layers read, and the mean that has been taken off it."""
    mean = np.array(model.normalisation.mean)
    if model.normalisation.standardised:
        x = b.real(picture)
        x -= b.mean(x)
        variance = b.mean(x * x) + FLAT_PICTURE
        x = x * b.op("RSQRT", [variance], b.tensor(variance.shape)) - mean
        return b.quantized(x, _STANDARD_SCORES) if model.ranges else x, mean
    if not model.ranges:
        return b.real(picture) - mean, mean
    whole = int(np.clip(np.round(mean.mean()), 0, 255))  # int8 pads all channels with one value.
    operands = [b.quantized(picture, Grid(1.0, -128)), b.constant([127 - whole], np.int8, Grid(1.0, 127))]
    return b.op("ADD", operands, b.tensor(picture.shape, np.int8, Grid(1.0, whole - 128))), np.full(3, whole)
