"""How a picture becomes a model's input: its size, its place in the frame and the values of its pixels."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from PIL import Image

from compress.data.boxes import Detections
from compress.data.pictures import Size, stretch
from compress.errors import InputError
from compress.lite import metadata_generated as fbs

Normalisation = tuple[np.ndarray, np.ndarray]  # mean and deviation, each of 1 or 3 values
LETTERBOX_GREY = (114, 114, 114)
_USUAL_RANGES = ((0.0, 1.0), (-1.0, 1.0), (0.0, 255.0), (-128.0, 127.0))
_TYPES_OF_PIXELS = {getattr(schema.TensorType, name.upper()): name for name in ("uint8", "int8", "int16", "float32")}


@dataclass(frozen=True)
class Framing:
    """A picture is stretched to `size`, or with `letterbox` keeps its shape between grey bars."""

    size: Size
    letterbox: bool = False

    def pixels(self, picture: Image.Image) -> np.ndarray:
        """uint8 [height, width, 3]."""
        corner, inner = self.place(picture.size)
        resized = stretch(picture, inner)
        if inner == self.size:
            return np.asarray(resized)
        frame = Image.new("RGB", self.size, LETTERBOX_GREY)
        frame.paste(resized, corner)
        return np.asarray(frame)

    def in_picture(self, found: Detections, size: Size) -> Detections:
        """From fractions of the frame to the pixels of a picture of this size."""
        corner, inner = self.place(size)
        boxes = found.boxes
        if inner != self.size:
            boxes = (boxes * np.tile(self.size, 2) - np.tile(corner, 2)) / np.tile(inner, 2)
        return Detections(boxes.clip(0, 1), found.labels, found.scores).scaled(size)

    def place(self, size: Size) -> tuple[tuple[int, int], Size]:
        """The picture's corner and size in the frame."""
        if not self.letterbox:
            return (0, 0), self.size
        gain = min(self.size[0] / size[0], self.size[1] / size[1])
        width, height = max(1, round(size[0] * gain)), max(1, round(size[1] * gain))
        return ((self.size[0] - width) // 2, (self.size[1] - height) // 2), (width, height)


@dataclass(frozen=True, eq=False)
class PictureInput:
    size: Size
    channels_first: bool
    dtype: np.dtype
    quantization: tuple[float, int]  # scale and zero point; a scale of 0 is none
    normalisation: Normalisation | None  # None if the pixels go in as they are
    grey: bool = False

    def channels(self, pixels: np.ndarray) -> np.ndarray:
        """uint8 RGB pixels with as many channels as the input has."""
        return (
            np.asarray(Image.fromarray(pixels).convert("L"))[..., None] if self.grey and pixels.shape[2] > 1 else pixels
        )

    def tensor(self, pixels: np.ndarray) -> np.ndarray:
        """The input for uint8 RGB pixels [height, width, 3]."""
        pixels = self.channels(pixels)
        if self.normalisation:
            table = self._table
            pixels = table[:, 0].take(pixels) if table.shape[1] == 1 else table[pixels, np.arange(3)]
        return np.ascontiguousarray(pixels.transpose(2, 0, 1) if self.channels_first else pixels)[None]

    @cached_property
    def _table(self) -> np.ndarray:
        """[256, 1 or 3]: what each pixel value becomes."""
        assert self.normalisation
        (mean, deviation), (scale, zero) = self.normalisation, self.quantization
        values = (np.arange(256, dtype=np.float32)[:, None] - mean) / deviation
        if self.dtype.kind != "f":
            limits = np.iinfo(self.dtype)
            values = np.clip(np.round(values / (scale or 1)) + zero, limits.min, limits.max)
        return values.astype(self.dtype)


class Layout(NamedTuple):
    size: Size
    channels: int  # 3 for RGB, or 1 for grey
    channels_first: bool


def layout_of(file: bytes) -> Layout:
    """The error does not name the file."""
    graph = schema.Model.GetRootAs(file).Subgraphs(0)
    tensor = graph.Tensors(graph.Inputs(0))
    shape = [tensor.Shape(i) for i in range(tensor.ShapeLength())]
    match shape if graph.InputsLength() == 1 and tensor.Type() in _TYPES_OF_PIXELS else []:
        case [1, 1, 1, _] | [1, _, 1, 1]:
            raise InputError(f"its input {shape} has no fixed size. Export it at the size that the app uses.")
        case [1, height, width, 3 | 1 as channels]:
            return Layout((width, height), channels, False)
        case [1, 3 | 1 as channels, height, width]:
            return Layout((width, height), channels, True)
    raise InputError(f"its input is {shape}. Export it to take one picture, as [1, height, width, 3].")


def input_size_of(file: bytes) -> Size | None:
    """None unless the model takes one picture."""
    with suppress(InputError):
        return layout_of(file).size
    return None


def picture_input(
    file: bytes,
    described: fbs.ModelMetadataT | None,
    asked_range: tuple[float, float] | None = None,
    known_range: tuple[float, float] | None = None,
) -> PictureInput:
    """The values that the input takes, by the first of these that tells.

    `known_range`, from the tool that exported the file; its metadata; the user's `asked_range`; and a quantization
    that spans one of the usual ranges. The errors do not name the file.
    """
    graph = schema.Model.GetRootAs(file).Subgraphs(0)
    tensor, layout = graph.Tensors(graph.Inputs(0)), layout_of(file)
    dtype, grid = np.dtype(_TYPES_OF_PIXELS[tensor.Type()]), tensor.Quantization()
    quantized = dtype.kind != "f" and grid and grid.ScaleLength()
    scale, zero = (grid.Scale(0), grid.ZeroPoint(0)) if quantized else (0.0, 0)
    stated, spanned = _stated(described), _usual_span(dtype, scale, zero)
    if known_range:
        normalisation = _onto(*known_range)
    elif dtype == np.uint8 and (described or not scale or (spanned and not asked_range)):
        normalisation = None  # As runtimes do: the mean and std of a uint8 input only restate its quantization.
    elif stated:
        normalisation = stated
    elif span := asked_range or spanned:
        normalisation = _onto(*span)
    else:
        raise InputError(
            f"its input is {dtype}, with no mean and std. Say what pixels 0 and 255 become, "
            "such as --input_range=0,1 or --input_range=-1,1."
        )
    return PictureInput(layout.size, layout.channels_first, dtype, (scale, zero), normalisation, layout.channels == 1)


def _onto(low: float, high: float) -> Normalisation:
    deviation = 255 / (high - low)
    return np.array([-low * deviation], np.float32), np.array([deviation], np.float32)


def _usual_span(dtype: np.dtype, scale: float, zero: int) -> tuple[float, float] | None:
    """The real values of the input's least and greatest byte, if they are a range that pixels are usually given."""
    if not scale or dtype.itemsize != 1:
        return None
    low, high = (np.iinfo(dtype).min - zero) * scale, (np.iinfo(dtype).max - zero) * scale
    return (low, high) if any(np.allclose((low, high), usual, atol=2 * scale) for usual in _USUAL_RANGES) else None


def _stated(described: fbs.ModelMetadataT | None) -> Normalisation | None:
    for tensor in described.subgraphMetadata[0].inputTensorMetadata or () if described else ():
        for unit in tensor.processUnits or ():
            if isinstance(unit.options, fbs.NormalizationOptionsT):
                mean, deviation = unit.options.mean, unit.options.std
                if {len(mean), len(deviation)} <= {1, 3} and deviation.all() and np.isfinite([*mean, *deviation]).all():
                    return mean, deviation
                raise InputError("its input's mean and std are unusable. Give 1 or 3 of each in its metadata.")
    return None
