"""MobileNetV4-Conv-Small (Qin et al. 2024), and its ImageNet weights as Ross Wightman trained them for timm."""

from pathlib import Path

import numpy as np
from safetensors import SafetensorError
from safetensors.numpy import load_file

from compress.errors import InputError
from compress.graph.folding import fold_batch_norm, reading_rgb
from compress.graph.model import Model
from compress.graph.node import INPUT
from compress.graph.operators.arithmetic import Add
from compress.graph.sketch import Sketch
from compress.models.hub import HubFile
from compress.models.layout import Layout
from compress.models.neck import neck

WEIGHTS = HubFile(
    "timm/mobilenetv4_conv_small.e2400_r224_in1k",
    "model.safetensors",
    "7a7102ec18f62bbfb555b6fe829bbb5af749516b84174926c29ffdfdfc03aec4",
)
_MEAN, _STD = (123.675, 116.28, 103.53), (58.395, 57.12, 57.375)
_PLAIN = {"0.0": (3, 32, 2), "0.1": (1, 32, 1), "1.0": (3, 96, 2), "1.1": (1, 64, 1)}  # side, width, stride
# By stride, the width of the output, and for each inverted bottleneck the sides of its two depthwise kernels (0 for
# none) and its expanded width.
_STAGES = {
    16: (96, ((5, 5, 192), (0, 3, 192), (0, 3, 192), (0, 3, 192), (0, 3, 192), (3, 0, 384))),
    32: (128, ((3, 3, 576), (5, 5, 512), (0, 5, 512), (0, 5, 384), (0, 3, 512), (0, 3, 512))),
}


def mobilenetv4(net: Sketch, layout: Layout) -> dict[str, str]:
    x = net.conv("conv_stem", INPUT, 3, 32, 2)
    for name, shape in _PLAIN.items():
        x = net.conv(f"blocks.{name}", x, *shape)
    features = {8: x}
    for stage, (stride, (width, blocks)) in enumerate(_STAGES.items(), 2):
        for number, block in enumerate(blocks):
            x = features[stride] = _bottleneck(net, f"blocks.{stage}.{number}", x, *block, width, 1 if number else 2)
    return neck(net, features, layout.strides)


def _bottleneck(
    net: Sketch, name: str, source: str, first: int, middle: int, wide: int, width: int, stride: int
) -> str:
    x = net.depthwise(f"{name}.dw_start", source, first, activation=None) if first else source
    x = net.conv(f"{name}.pw_exp", x, 1, wide)
    x = net.depthwise(f"{name}.dw_mid", x, middle, stride) if middle else x
    x = net.conv(f"{name}.pw_proj", x, 1, width, activation=None)
    return net.add(Add(name, (source, x))) if stride == 1 else x


def with_imagenet(model: Model, path: Path) -> tuple[Model, tuple[str, ...]]:
    """`model` with its backbone taken from the file, and the names of those layers."""
    kernels, biases = {}, {}
    try:
        stored = load_file(path)
        for name in (name for name in model.kernels if name.startswith(("conv_stem", "blocks."))):
            kernels[name], biases[name] = _folded(stored, name)
            if kernels[name].shape != model.kernels[name].shape:
                raise ValueError(f"{name} has shape {kernels[name].shape}")
    except (OSError, KeyError, ValueError, TypeError, SafetensorError) as error:
        raise InputError(
            f"{path}: not MobileNetV4's weights ({error}). For SqueezeNet's, add --model=squeezedet. {WEIGHTS.fix}"
        ) from None
    return reading_rgb(model.with_weights(kernels, biases), "rgb", _MEAN, _STD), tuple(kernels)


def _folded(stored: dict[str, np.ndarray], name: str) -> tuple[np.ndarray, np.ndarray]:
    if name == "conv_stem":
        conv, norm = name, "bn1"
    else:
        conv, norm = f"{name}.conv", f"{name}.bn1" if name[-1].isdigit() else f"{name}.bn"
    gamma, beta, mean, variance = (stored[f"{norm}.{key}"] for key in ("weight", "bias", "running_mean", "running_var"))
    return fold_batch_norm(stored[f"{conv}.weight"].transpose(2, 3, 1, 0), gamma, beta, mean, variance, 1e-5)
