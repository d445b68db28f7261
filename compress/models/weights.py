"""Models on disk: NAME.npz with the arrays, and NAME.json with the graph and the task."""

import io
import json
from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from operator import or_
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec
import numpy as np
from msgspec import Meta

from compress.errors import InputError
from compress.graph.folding import reading_rgb
from compress.graph.model import NO_LICENCE, Model, Normalisation
from compress.graph.node import INPUT, Node, Unsupported
from compress.graph.operators import OPERATORS
from compress.graph.operators.activations import Clip, LeakyRelu
from compress.graph.operators.arithmetic import Constant
from compress.graph.operators.carried import Carried
from compress.graph.operators.layers import Layer
from compress.graph.operators.window import Padding
from compress.models.architectures import ARCHITECTURES, sketched
from compress.system.arrays import read_arrays
from compress.system.files import read_text
from compress.system.outputs import Outputs
from compress.tasks.convdet.task import ConvDet
from compress.tasks.outside.task import Anchored, Classifier, DropIn, Yolo
from compress.tasks.task import Task

FORMAT = 2
MAX_INPUT_PIXELS = 2048 * 2048
TASKS = (ConvDet, DropIn, Classifier, Anchored, Yolo, Task)
_NODE: Any = reduce(or_, (*OPERATORS, Carried, Clip))
_SEEN = "seen"
_MAX_DESCRIPTION_BYTES = 50_000_000
_Finite = Annotated[float, Meta(gt=-1e30, lt=1e30)]
_Positive = Annotated[float, Meta(gt=0, lt=1e30)]
_Side = Annotated[int, Meta(gt=0, le=8192)]


class Description(msgspec.Struct, frozen=True, kw_only=True):
    """The keys of the JSON file, besides the task's. One without `nodes` has the graph of its `model`."""

    format: int = 1
    model: str
    input_size: tuple[_Side, _Side]
    channel_order: Literal["rgb", "bgr"] = "rgb"
    mean: Annotated[tuple[_Finite, ...], Meta(min_length=1, max_length=3)] = Normalisation().mean
    std: Annotated[tuple[_Positive, ...], Meta(min_length=1, max_length=3)] = (1.0, 1.0, 1.0)
    standardised: bool = False
    padding: Padding = "same"
    licence: str = NO_LICENCE
    steps: dict[str, Annotated[tuple[_Positive, ...], Meta(min_length=1)]] = {}
    ranges: dict[str, tuple[_Finite, _Finite]] = {}
    outputs: tuple[str, ...] = ()
    nodes: tuple[Any, ...] = ()


def described(model: Model) -> dict[str, Any]:
    """The JSON file's keys that are not for each node, which a report shows too."""
    mean, std, standardised = model.normalisation
    padding = getattr(model.nodes[0], "padding", "same")
    about: dict[str, Any] = {
        "model": model.architecture,
        "input_size": model.input_size,
        "channel_order": "rgb",
        "mean": mean,
    }
    about |= {"std": tuple(np.broadcast_to(std, len(mean)).tolist()), "standardised": standardised}
    about |= {"padding": padding, "licence": model.licence}
    return msgspec.to_builtins(model.task) | about


def weight_files(model: Model, name: str, dtype: type = np.float32) -> dict[str, bytes]:
    """The contents of NAME.npz and NAME.json."""
    arrays: dict[str, Any] = {f"{name}/value": value for name, value in model.constants.items()}
    for layer in model.layers:
        arrays[f"{layer.name}/kernel"], arrays[f"{layer.name}/bias"] = (
            a.astype(dtype) for a in model.weights_of(layer)
        )
    arrays |= {_SEEN: np.frombuffer(model.seen, np.uint8)} if model.seen else {}
    np.savez_compressed(packed := io.BytesIO(), **arrays)
    quantization = {"steps": model.scales, "ranges": model.ranges} if model.scales else {}
    keys = {"format": FORMAT} | described(model) | quantization | {"outputs": model.outputs, "nodes": model.nodes}
    lines = ",\n".join(f"  {json.dumps(key)}: {json.dumps(msgspec.to_builtins(value))}" for key, value in keys.items())
    return {f"{name}.npz": packed.getvalue(), f"{name}.json": f"{{\n{lines}\n}}\n".encode()}


def _stem(path: Path) -> str:
    """The NAME, which may hold dots of its own."""
    return path.stem if path.suffix.lower() in (".npz", ".json") else path.name


def save_weights(model: Model, path: Path, dtype: type = np.float32) -> None:
    folder, files = Outputs(path.parent, "Move it, or give another name."), weight_files(model, _stem(path), dtype)
    folder.check(files)
    for name, content in files.items():
        folder.write(name, content)


def weight_paths(path: Path) -> tuple[Path, Path]:
    """NAME.npz and NAME.json, given either or NAME."""
    return path.with_name(f"{_stem(path)}.npz"), path.with_name(f"{_stem(path)}.json")


def load_weights(path: Path) -> Model:
    path, description = weight_paths(path)
    arrays = read_arrays(path)
    try:
        keys = msgspec.json.decode(read_text(description, _MAX_DESCRIPTION_BYTES), type=dict[str, Any])
        if keys.get("format", 1) not in (1, FORMAT):
            raise ValueError(f'"format" is not 1 or {FORMAT}, and a later one needs a later squeezedet')
        about = msgspec.convert(keys, Description)
        nodes = msgspec.convert(about.nodes, tuple[_NODE, ...])
        task = msgspec.convert({"task": "convdet"} | keys, reduce(or_, TASKS))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{description}: {error}. Mend it: docs/formats.md lists its keys.") from None
    return assembled(msgspec.structs.replace(about, nodes=nodes), task, arrays, path)


def assembled(about: Description, task: Task, arrays: Mapping[str, np.ndarray], path: Path) -> Model:
    """The model, if the arrays in `path` fit each other and their description."""
    try:
        if not about.nodes:
            about, task = _with_graph(about, task)
        model = _model(about, task, arrays)
        _check(model)
        if isinstance(task, DropIn):  # The app normalises, so nothing may move into the layers.
            return replace(model, normalisation=Normalisation(about.mean, about.std))
        return reading_rgb(model, about.channel_order, about.mean, about.std)
    except (ValueError, Unsupported) as error:
        raise InputError(f"{path}: {error}. Check it against its description: docs/formats.md has the rules.") from None


def _with_graph(about: Description, task: Task) -> tuple[Description, Task]:
    """Format 1 names its architecture, and gives the range of a layer's activation under the layer's name."""
    if about.model not in ARCHITECTURES or not isinstance(task, ConvDet):
        raise ValueError(f'"model" is {json.dumps(about.model)[:60]}, which is none of {", ".join(ARCHITECTURES)}')
    net, outputs = sketched(about.model, about.padding)
    ranges = dict(about.ranges)
    for node in net.nodes:
        if node.name.endswith("/activation") and node.inputs[0] in ranges:
            low, high = ranges[node.name] = ranges.pop(node.inputs[0])
            ranges |= {node.inputs[0]: (low / node.slope, high)} if isinstance(node, LeakyRelu) else {}
    task = msgspec.structs.replace(
        task, shared_classes=task.shared_classes or ARCHITECTURES[about.model].shared_classes
    )
    return msgspec.structs.replace(about, nodes=tuple(net.nodes), outputs=outputs, ranges=ranges), task


def _model(about: Description, task: Task, arrays: Mapping[str, np.ndarray]) -> Model:
    owners: dict[str, type[Node]] = {"kernel": Layer, "bias": Layer, "value": Constant}
    names = {part: [node.name for node in about.nodes if isinstance(node, kind)] for part, kind in owners.items()}
    wanted = {f"{name}/{part}" for part in names for name in names[part]}
    if odd := sorted(wanted ^ (set(arrays) - {_SEEN})):
        raise ValueError(f"{'lacks' if odd[0] in wanted else 'has an extra'} array {odd[0]}")
    if broken := sorted(name for name in wanted if not np.isfinite(arrays[name]).all()):
        raise ValueError(f"{broken[0]} holds NaN or infinity, as after training has diverged")
    if len(about.mean) != len(about.std):
        raise ValueError('"mean" and "std" must be equally long')
    kernels, biases, constants = ({n: arrays[f"{n}/{part}"].astype(np.float32) for n in names[part]} for part in names)
    model = Model(about.nodes, about.outputs, about.input_size, task, kernels, biases, constants)
    seen = arrays[_SEEN].tobytes() if _SEEN in arrays else b""
    model = replace(model, scales=about.steps, ranges=about.ranges, architecture=about.model, licence=about.licence)
    return replace(model, normalisation=Normalisation(about.mean, 1.0, about.standardised), seen=seen)


def _check(model: Model) -> None:
    known = {INPUT}
    for node in model.nodes:
        if node.name in known or not known.issuperset(node.inputs) or not (node.inputs or isinstance(node, Constant)):
            raise ValueError(f"node {node.name} must have a name of its own, and read earlier nodes")
        known.add(node.name)
    if not model.outputs or not known.issuperset(model.outputs):
        raise ValueError('"outputs" must name nodes')
    if np.prod(model.input_size) > MAX_INPUT_PIXELS:
        raise ValueError(f'"input_size" is past the limit of {MAX_INPUT_PIXELS:,} pixels')
    if min(map(min, model.shapes.values())) < 1:
        raise ValueError('"input_size" leaves the head no cells, so it is not the size that was trained at')
    for name, scale in model.scales.items():
        if name not in model.biases or len(scale) not in (1, len(model.biases[name])):
            raise ValueError(f'"steps" of {name} must be one, or one for each of a layer\'s outputs')
    model.task.check(model)
