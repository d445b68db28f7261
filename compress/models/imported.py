"""SqueezeDet weights as two public projects save them: the paper's TensorFlow code, and omni-us/squeezedet-keras.

Neither format holds its classes, anchors or input size, so those are the projects' own unless given.
"""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from compress.errors import InputError
from compress.graph.model import Model
from compress.graph.operators.window import Padding
from compress.models.architectures import sketched
from compress.models.caffe import BGR_MEAN
from compress.models.squeezenet import keras_layers
from compress.models.weights import Description, assembled, load_weights
from compress.tasks.convdet.task import ConvDet

_CLASSES = ("car", "pedestrian", "cyclist")
_ANCHORS = ((36, 37), (366, 174), (115, 59), (162, 87), (38, 90), (258, 173), (224, 108), (78, 170), (72, 43))
_PADDINGS: dict[tuple[int, int], Padding] = {(1242, 375): "valid", (1248, 384): "same"}

Layers = dict[str, tuple[np.ndarray, np.ndarray]]  # kernel and bias


def any_weights(
    path: Path,
    input_size: tuple[int, int] | None = None,
    padding: Padding | None = None,
    classes: Sequence[str] = (),
    anchors: Sequence[tuple[float, float]] = (),
) -> Model:
    """The detector in a file of ours or of either project. The other arguments say what a project's file cannot."""
    if path.suffix.lower() in (".npz", ".json"):
        return load_weights(path)
    keras = path.suffix.lower() in (".hdf5", ".h5")
    layers = _read(_keras_layers if keras else _checkpoint_layers, path)
    if not keras and not (input_size and (padding := padding or _PADDINGS.get(input_size))):
        raise InputError(
            f"{path} does not say its geometry, and the wrong one shifts every box. Give --input_size=1242x375 (the "
            "published checkpoint) or --input_size=1248x384 (the later code), or another size with --padding."
        )
    classes = tuple(classes) or (_CLASSES[::-1] if keras else _CLASSES)
    task = ConvDet(classes, tuple(anchors) or _ANCHORS, "spread", max_detections=64)
    if (width := layers["conv12"][1].size) != task.width(1):
        raise InputError(
            f"{path}: its head has {width} channels, which is not {len(task.anchors)} anchors of {len(classes)} "
            "classes. Give --anchors and --head_classes as it was trained."
        )
    about = Description(
        model="squeezedet",
        input_size=input_size or (1248, 384),
        padding=padding or "same",
        channel_order="bgr",
        mean=(0.0, 0.0, 0.0) if keras else BGR_MEAN,
        standardised=keras,
    )
    arrays = {f"{name}/{part}": pair[i] for name, pair in layers.items() for i, part in enumerate(("kernel", "bias"))}
    return assembled(about, task, arrays, path)


def _read(read: Callable[[Path, list[str]], Layers], path: Path) -> Layers:
    try:
        return read(path, list(sketched("squeezedet")[0].kernel_shapes))
    except (OSError, KeyError, ValueError) as error:
        raise InputError(
            f"{path}: not SqueezeDet weights ({error}). Give a .npz, a squeezedet-keras .hdf5, or a model.ckpt-N."
        ) from None


def _keras_layers(path: Path, names: list[str]) -> Layers:
    found = keras_layers(path)
    # That project leaves its first layer unnamed, so Keras numbers it.
    found = {re.sub(r"^conv2d(_\d+)?$", names[0], name): pair for name, pair in found.items()}
    return {name: found[name] for name in names}


def _checkpoint_layers(path: Path, names: list[str]) -> Layers:
    prefix = re.sub(r"\.(index|meta|data-\d+-of-\d+)$", "", str(path))
    if not (Path(prefix).exists() or Path(f"{prefix}.index").exists()):
        raise OSError("no such file")
    from compress.system.framework import tf

    try:
        reader = tf.train.load_checkpoint(prefix)
        return {name: (reader.get_tensor(f"{name}/kernels"), reader.get_tensor(f"{name}/biases")) for name in names}
    except (tf.errors.OpError, RuntimeError, IndexError) as error:
        raise ValueError(str(error).splitlines()[0]) from None
