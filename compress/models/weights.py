"""Detectors on disk: NAME.npz with the arrays, and NAME.json with their description."""

import json
import zipfile
import zlib
from dataclasses import MISSING, asdict, fields
from pathlib import Path
from typing import Any

import numpy as np

from compress.errors import InputError
from compress.models.detector import ARCHITECTURES, Description, Detector, graph_of
from compress.models.graph import convs
from compress.system.files import read_text, replacing, write

FORMAT = 1
_MAX_ARRAY_BYTES = 2_000_000_000


def save_weights(detector: Detector, path: Path, dtype: type = np.float32) -> None:
    arrays: dict[str, Any] = {f"{name}/kernel": kernel.astype(dtype) for name, kernel in detector.kernels.items()}
    arrays |= {f"{name}/bias": bias.astype(dtype) for name, bias in detector.biases.items()}
    quantization = {"steps": detector.steps, "ranges": detector.ranges} if detector.steps else {}
    with replacing(path.with_suffix(".npz")) as file:
        np.savez_compressed(file, **arrays)
    keys = {"format": FORMAT} | asdict(detector.description) | quantization
    lines = ",\n".join(f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in keys.items())
    write(path.with_suffix(".json"), f"{{\n{lines}\n}}\n")


def load_weights(path: Path) -> Detector:
    """The detector in NAME.npz and NAME.json, given either."""
    path, described = path.with_suffix(".npz"), path.with_suffix(".json")
    arrays = read_arrays(path)
    try:
        keys = json.loads(read_text(described, 10_000_000))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{described}: not JSON ({error}). Mend it: docs/formats.md lists its keys.") from None
    description = _description(keys, described)
    layers = [layer.name for layer in convs(graph_of(description))]
    wanted = [f"{layer}/{part}" for layer in layers for part in ("kernel", "bias")]
    if odd := sorted(set(wanted) ^ set(arrays)):
        has = "lacks" if odd[0] in wanted else "has an extra"
        raise InputError(f"{path}: {has} array {odd[0]}, so it is no {description.model}. Check {described.name}.")
    kernels, biases = ({n: arrays[f"{n}/{part}"].astype(np.float32) for n in layers} for part in ("kernel", "bias"))
    ranges = {name: (low, high) for name, (low, high) in keys.get("ranges", {}).items()}
    detector = Detector(description, kernels, biases, keys.get("steps", {}), ranges)
    check_fit(detector, path)
    return detector.reading_rgb()


def read_arrays(path: Path, fix: str = "Check the path, or restore it.") -> dict[str, np.ndarray]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _MAX_ARRAY_BYTES:
                raise ValueError(f"past the limit of {_MAX_ARRAY_BYTES:,} bytes")
        with np.load(path) as stored:
            arrays = dict(stored)
        if odd := [name for name, array in arrays.items() if getattr(array, "dtype", np.dtype(str)).kind not in "biuf"]:
            raise ValueError(f"{odd[0]} is not numbers")
        return arrays
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: not readable as .npz arrays ({error}). {fix}") from None


def check_fit(detector: Detector, path: Path) -> None:
    """Refuses weights whose layers do not fit each other or their description."""
    for name, kernel in detector.kernels.items():
        if kernel.ndim != 4 or not kernel.size or detector.biases[name].shape != kernel.shape[3:]:
            raise InputError(f"{path}: {name} must be a kernel (height, width, in, out) with a bias (out). Save it so.")
        if not (np.isfinite(kernel).all() and np.isfinite(detector.biases[name]).all()):
            raise InputError(f"{path}: {name} holds NaN or infinity. Use weights from before training diverged.")
    shapes, layers = detector.shapes(), convs(detector.graph)
    for layer in layers:
        if (reads := detector.kernels[layer.name].shape[2]) != (given := shapes[layer.source][2]):
            raise InputError(f"{path}: {layer.name} reads {reads} channels, but is given {given}. Check its layers.")
    *grid, width = shapes[layers[-1].name]
    if width != layers[-1].width:
        about = detector.description
        raise InputError(
            f"{path}: the head has {width} channels, but {len(about.anchors)} anchors and {len(about.classes)} "
            f"classes need {layers[-1].width}. Correct the anchors or classes in its description."
        )
    if min(grid) < 1:
        raise InputError(f"{path}: input_size leaves the head no cells. Give the size that it was trained at.")


def _numbers(value: Any, *shape: int, above: float = 0) -> bool:
    """Whether `value` is numbers above `above`, nested as `shape`, in which -1 is any length."""
    if not shape:
        return type(value) in (int, float) and above < value < np.inf
    right_length = isinstance(value, list) and len(value) > 0 and shape[0] in (-1, len(value))
    return right_length and all(_numbers(item, *shape[1:], above=above) for item in value)


def _names(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(n, str) for n in value) and 0 < len(set(value)) == len(value)


_RULES: dict[str, tuple[Any, str]] = {
    "format": (lambda v: v == FORMAT, f"{FORMAT} (a later one needs a later squeezedet)"),
    "model": (lambda v: v in list(ARCHITECTURES), " or ".join(ARCHITECTURES)),
    "classes": (_names, "a list of different names"),
    "input_size": (lambda v: _numbers(v, 2) and all(type(n) is int and n <= 8192 for n in v), "[width, height]"),
    "anchors": (lambda v: _numbers(v, -1, 2), "a list of [width, height]"),
    "channel_order": (lambda v: v in ("rgb", "bgr"), '"rgb" or "bgr"'),
    "mean": (lambda v: _numbers(v, 3, above=-np.inf), "three numbers"),
    "std": (lambda v: _numbers(v, 3), "three positive numbers"),
    "anchor_centres": (lambda v: v in ("cell", "spread"), '"cell" or "spread"'),
    "padding": (lambda v: v in ("same", "valid"), '"same" or "valid"'),
    "nms_iou": (lambda v: _numbers(v) and v <= 1, "a number from 0 to 1"),
    "max_detections": (lambda v: type(v) is int and v > 0, "a positive whole number"),
    "steps": (lambda v: isinstance(v, dict) and all(_numbers(n, -1) for n in v.values()), "a list for each layer"),
    "ranges": (
        lambda v: isinstance(v, dict) and all(_numbers(n, 2, above=-np.inf) for n in v.values()),
        "[low, high] for each layer",
    ),
    "standardised": (lambda v: isinstance(v, bool), "true or false"),
    "voting": (lambda v: isinstance(v, bool), "true or false"),
    "shared_classes": (lambda v: isinstance(v, bool), "true or false"),
    "licence": (lambda v: isinstance(v, str), "text"),
}


def _description(keys: Any, path: Path) -> Description:
    if not isinstance(keys, dict):
        raise InputError(f"{path}: not a JSON object. docs/formats.md lists its keys.")
    required = {field.name for field in fields(Description) if field.default is MISSING}
    for key, (holds, form) in _RULES.items():
        if (key in keys or key in required) and not holds(keys.get(key)):
            raise InputError(f'{path}: "{key}" is {json.dumps(keys.get(key))[:60]}. Make it {form}.')
    return Description(**{field.name: _frozen(keys[field.name]) for field in fields(Description) if field.name in keys})


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value
