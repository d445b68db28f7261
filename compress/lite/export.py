"""A detector as a .tflite file, in float32 or with every convolution in int8."""

import json
from collections.abc import Mapping
from dataclasses import asdict

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from compress.lite import metadata, postprocess
from compress.lite.builder import Builder, Grid, Tensor
from compress.lite.inspection import kernels_of
from compress.models.detector import FLAT_PICTURE, Detector
from compress.models.graph import INPUT, LEAK, Conv, Pool, convs, walk

PIXELS = Grid(1.0)
_STANDARD_SCORES = Grid.spanning(-3.0, 5.0)  # Lights reach further above a picture's mean than shadows do below.


class ExportError(Exception):
    """The file does not hold the weights that it was written from."""


def export(detector: Detector, with_postprocess: bool = True) -> bytes:
    """The file: int8 if the detector has activation ranges, and otherwise float32."""
    b, about, shapes = Builder(), detector.description, detector.shapes()
    picture = b.tensor((1, *shapes[INPUT]), np.uint8, PIXELS)
    centred, mean = _centred(b, picture, detector)

    def conv(layer: Conv, x: Tensor, name: str = "", channels: slice = slice(None)) -> Tensor:
        name, gain = name or layer.name, 1 / about.std[0] if layer.source == INPUT else 1.0
        kernel, bias = detector.kernels[layer.name][..., channels], detector.biases[layer.name][channels]
        if layer.source == INPUT:
            bias = bias + gain * (mean - about.mean) @ kernel.sum((0, 1))
        shape = (1, *shapes[layer.name][:2], len(bias))
        kernel, leaks = kernel.transpose(3, 0, 1, 2), layer.activation == "leaky"
        if x.grid is None:
            weights, result = [b.constant(kernel * gain), b.constant(bias)], b.tensor(shape)
        else:
            (low, high), step = detector.ranges[name], _step(detector, layer.name, channels)
            grid = Grid.spanning(low / LEAK if leaks else low, high)
            unit = x.grid.scale * step * gain
            weights = [
                b.constant(np.round(kernel / np.reshape(step, (-1, 1, 1, 1))), np.int8, Grid(step * gain)),
                b.constant(_whole_biases(bias / unit, grid.scale / unit), np.int32, Grid(unit)),
            ]
            result = b.tensor(shape, np.int8, grid)
        options = schema.Conv2DOptionsT(
            padding=_padding(layer),
            strideW=layer.stride,
            strideH=layer.stride,
            fusedActivationFunction=schema.ActivationFunctionType.RELU if layer.activation == "relu" else 0,
        )
        result = b.op("CONV_2D", [x, *weights], result, options=options)
        if not leaks:
            return result
        activated = b.tensor(shape, result.dtype, result.grid and Grid.spanning(*detector.ranges[name]))
        return b.op("LEAKY_RELU", [result], activated, options=schema.LeakyReluOptionsT(LEAK))

    def pool(layer: Pool, x: Tensor) -> Tensor:
        options = schema.Pool2DOptionsT(_padding(layer), layer.stride, layer.stride, layer.size, layer.size)
        return b.op("MAX_POOL_2D", [x], b.tensor((1, *shapes[layer.name]), x.dtype, x.grid), options=options)

    head = convs(detector.graph)[-1]
    features = walk(detector.graph[:-1], centred, conv, pool, lambda _, parts: b.concat(parts))[head.source]
    parts = {name: conv(head, features, name, channels) for name, channels in detector.head().parts.items()}
    file = finish(b, detector, picture, parts, with_postprocess)
    if detector.ranges:
        verify(file, detector)
    return file


def _centred(b: Builder, picture: Tensor, detector: Detector) -> tuple[Tensor, np.ndarray]:
    """What the first layers read, and the mean that has been taken off it. Their biases take off the rest."""
    mean = np.array(detector.description.mean)
    if detector.description.standardised:
        x = b.real(picture)
        x -= b.mean(x)
        variance = b.mean(x * x) + FLAT_PICTURE
        x = x * b.op("RSQRT", [variance], b.tensor(variance.shape)) - mean
        return b.op("QUANTIZE", [x], b.tensor(x.shape, np.int8, _STANDARD_SCORES)) if detector.ranges else x, mean
    if not detector.ranges:
        return b.real(picture) - mean, mean
    whole = int(np.clip(np.round(mean.mean()), 0, 255))  # int8 pads all channels with one value.
    signed = b.op("QUANTIZE", [picture], b.tensor(picture.shape, np.int8, Grid(1.0, -128)))
    less = b.constant([127 - whole], np.int8, Grid(1.0, 127))
    return b.op("ADD", [signed, less], b.tensor(picture.shape, np.int8, Grid(1.0, whole - 128))), np.full(3, whole)


def finish(
    b: Builder, detector: Detector, picture: Tensor, parts: Mapping[str, Tensor], with_postprocess: bool
) -> bytes:
    """Adds the outputs, metadata and labels to a graph that has reached the head's parts."""
    files = {metadata.LABELS: "".join(f"{name}\n" for name in detector.description.classes)}
    if with_postprocess:
        outputs = postprocess.detections(b, detector.head(), **parts)
    else:
        outputs = {name: b.real(part) for name, part in parts.items()}
        files[metadata.DECODING] = json.dumps(asdict(detector.head()))
    described = b.buffer(metadata.describe(outputs, detector.description.licence, files))
    b.model.metadata = [schema.MetadataT(metadata.NAME, described)]
    return metadata.with_files(b.finish(picture, outputs), files)


def layer_names(detector: Detector) -> list[str]:
    """Names for the file's convolutions, in order. The file itself carries none."""
    *body, head = (layer.name for layer in convs(detector.graph))
    return [*body, *(f"{head}/{part}" for part in detector.head().parts)]


def verify(file: bytes, detector: Detector) -> None:
    """Fails if the file's kernels lost zeros, gained levels, or are not the integers that quantization chose."""
    *body, head = detector.kernels
    sources = [(name, slice(None)) for name in body] + [(head, part) for part in detector.head().parts.values()]
    for (name, channels), stored in zip(sources, kernels_of(file), strict=True):
        kernel = detector.kernels[name][..., channels].transpose(3, 0, 1, 2)
        if stored[kernel == 0].any():
            raise ExportError(f"{name} lost some of its zeros in the file")
        by_channel = len(detector.steps.get(name, ())) > 1  # One value may then be two whole numbers.
        if (
            not by_channel
            and _shares_values(detector.kernels[name])
            and len(np.unique(stored)) > len(np.unique(kernel))
        ):
            raise ExportError(f"{name} has more levels in the file than it was given")
        if name in detector.steps and np.abs(stored.T - kernel.T / _step(detector, name, channels)).max() > 0.1:
            raise ExportError(f"{name} is not on the grid that the file stores")


def _shares_values(kernel: np.ndarray) -> bool:
    return len(np.unique(kernel.ravel()[:2000])) <= 256 and len(np.unique(kernel)) <= 256


def _step(detector: Detector, name: str, channels: slice) -> np.ndarray:
    """One step for the kernel if its values are shared, which a step for each channel would scatter again."""
    if name in detector.steps:
        steps = np.array(detector.steps[name])
        return steps if len(steps) == 1 else steps[channels]
    peaks = np.abs(detector.kernels[name][..., channels]).max((0, 1, 2))
    top = peaks.max(keepdims=True) + 1e-12
    return (top if _shares_values(detector.kernels[name]) else np.maximum(peaks, top / 1000)) / 127


def _whole_biases(bias: np.ndarray, output_step: np.ndarray) -> np.ndarray:
    """Rounded to a power of two below half of the output's step: finer bits would cost bytes and change nothing."""
    coarse = 2 ** np.floor(np.log2(np.maximum(output_step / 2, 1)))
    return np.clip(np.round(bias / coarse) * coarse, -(2**30), 2**30)


def _padding(layer: Conv | Pool) -> int:
    return getattr(schema.Padding, layer.padding.upper())
