"""SqueezeNet 1.1's ImageNet weights (Iandola et al. 2016, in Keras form by Refik Can Malli) as a detector's start."""

import http.client
import urllib.request
from pathlib import Path

import h5py
import numpy as np

from compress.errors import InputError
from compress.graph.folding import reading_rgb
from compress.graph.model import Model
from compress.models.caffe import BGR_MEAN
from compress.system.files import cache_folder, write

URL = (
    "https://github.com/rcmalli/keras-squeezenet/releases/download/v1.0/"
    "squeezenet_weights_tf_dim_ordering_tf_kernels_notop.h5"
)
LAYERS = ("conv1", *(f"fire{n}/{part}" for n in range(2, 10) for part in ("squeeze1x1", "expand1x1", "expand3x3")))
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


def keras_layers(path: Path) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """The kernel and bias of each layer in a Keras HDF5 file, of weights or of a whole model."""
    with h5py.File(path) as file:
        root, layers = file.get("model_weights", file), {}
        for name in root.attrs["layer_names"].astype(str):
            arrays = [np.array(root[name][weight]) for weight in root[name].attrs["weight_names"].astype(str)]
            if len(arrays) == 2:
                layers[str(name)] = (arrays[0], arrays[1])
        return layers


def with_imagenet(model: Model, path: Path) -> tuple[Model, tuple[str, ...]]:
    """`model` with its backbone taken from the file, and the names of those layers."""
    try:
        layers = keras_layers(path)
        kernels, biases = ({name: layers[name][i] for name in LAYERS} for i in (0, 1))
        if odd := [name for name in LAYERS if kernels[name].shape != model.kernels[name].shape]:
            raise ValueError(f"{odd[0]} has shape {kernels[odd[0]].shape}")
    except (OSError, KeyError, ValueError) as error:
        raise InputError(f"{path}: not SqueezeNet 1.1's weights ({error}). {_FIX}") from None
    return reading_rgb(model.with_weights(kernels, biases), "bgr", BGR_MEAN, (1.0, 1.0, 1.0)), LAYERS
