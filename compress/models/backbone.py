"""SqueezeNet 1.1's ImageNet weights (Iandola et al. 2016, in Keras form by Refik Can Malli) as a detector's start."""

import http.client
import urllib.request
from dataclasses import replace
from pathlib import Path

import h5py
import numpy as np

from compress.errors import InputError
from compress.files import cache_folder, write
from compress.models.detector import Detector

URL = (
    "https://github.com/rcmalli/keras-squeezenet/releases/download/v1.0/"
    "squeezenet_weights_tf_dim_ordering_tf_kernels_notop.h5"
)
_BGR_MEAN = (103.939, 116.779, 123.68)
_LAYERS = ("conv1", *(f"fire{n}/{part}" for n in range(2, 10) for part in ("squeeze1x1", "expand1x1", "expand3x3")))
_FIX = f"Give --backbone=FILE with a copy of {URL}, or --backbone=none to train from nothing."


def cached_backbone(url: str = URL) -> Path:
    """The weights in the user's cache, downloaded on first use."""
    path = cache_folder() / url.rpartition("/")[2]
    if not path.exists():
        try:
            with urllib.request.urlopen(url, timeout=30) as response:
                content = response.read()
        except (OSError, http.client.HTTPException) as error:
            raise InputError(f"--backbone: the ImageNet weights could not be downloaded ({error}). {_FIX}") from None
        if not content.startswith(b"\x89HDF"):
            raise InputError(f"--backbone: the download is not a weights file. {_FIX}")
        write(path, content)
    return path


def with_backbone(detector: Detector, path: Path) -> Detector:
    """`detector` with the layers that the file has taken from it."""
    kernels, biases = {}, {}
    try:
        with h5py.File(path) as file:
            for layer in _LAYERS:
                group, names = file[layer], list[str]()
                group.visit(names.append)
                kernel, bias = (
                    np.array(group[next(n for n in names if n.endswith(part))]) for part in ("kernel:0", "bias:0")
                )
                if kernel.shape != detector.kernels[layer].shape:
                    raise ValueError(f"{layer} has shape {kernel.shape}")
                kernels[layer], biases[layer] = kernel, bias
    except (OSError, KeyError, StopIteration, ValueError) as error:
        raise InputError(f"{path}: not SqueezeNet 1.1's weights ({error}). {_FIX}") from None
    about = replace(detector.description, channel_order="bgr", mean=_BGR_MEAN, std=(1.0, 1.0, 1.0))
    return replace(detector.with_weights(kernels, biases), description=about).reading_rgb()
