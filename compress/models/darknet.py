"""Darknet's `.weights` files (Redmon), as a start for Fast YOLO."""

from pathlib import Path

import numpy as np

from compress.errors import InputError
from compress.graph.folding import fold_batch_norm, reading_rgb
from compress.graph.model import Model

LAYERS = tuple(
    f"conv{number}" for number in range(1, 8)
)  # Its reference classifier and its tiny YOLOs begin with these.


def with_imagenet(model: Model, path: Path) -> tuple[Model, tuple[str, ...]]:
    """`model` with its first layers taken from the file, and their names.

    The file names nothing. After a header, each layer has its biases, its batch norm's scales, means and variances, and
    then its kernel [out, in, height, width].
    """
    kernels, biases = {}, {}
    try:
        with path.open("rb") as file:
            major, minor, _ = np.fromfile(file, "<i4", 3).tolist()
            file.read(8 if major * 10 + minor >= 2 and max(major, minor) < 1000 else 4)  # how many pictures it has seen
            for name in LAYERS:
                rows, columns, inputs, width = model.kernels[name].shape
                values = np.fromfile(file, "<f4", width * (4 + inputs * rows * columns))
                bias, scale, mean, variance = values[: 4 * width].reshape(4, width)
                kernel = values[4 * width :].reshape(width, inputs, rows, columns).transpose(2, 3, 1, 0)
                if not (np.isfinite(values).all() and variance.min() >= 0):
                    raise ValueError(f"{name} is not a layer of {width} channels with batch norm")
                kernels[name], biases[name] = fold_batch_norm(kernel, scale, bias, mean, variance, 1e-6)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path}: not the weights of Darknet's reference network ({error}). Give its darknet.weights, or leave out "
            "--backbone."
        ) from None
    return reading_rgb(model.with_weights(kernels, biases), "rgb", (0.0,) * 3, (255.0,) * 3), LAYERS
