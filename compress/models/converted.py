"""Any tool's model as the bytes of a .tflite file. Keras models and SavedModels go through the converter."""

import subprocess
import sys
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

from compress.errors import InputError
from compress.lite.vetting import MAX_BYTES

REFUSED = 3  # the converting process's status, with the reason in its output file
_MOST_SECONDS = 900
_MOST_STORED_BYTES = 4 * MAX_BYTES  # A saved model may hold its optimizer's state too.
_FROM_PYTORCH = "a PyTorch file. Convert it to .tflite with litert-torch, or with `yolo export format=tflite`."
_UNREAD = {
    ".onnx": "an ONNX file. Convert it to .tflite with `onnx2tf -i MODEL.onnx`.",
    **dict.fromkeys((".pt", ".pth", ".pt2", ".pte", ".torchscript"), _FROM_PYTORCH),
    ".safetensors": "weights with no graph. Load them in their own framework, and export a .tflite file.",
    ".pb": "a frozen graph. Convert it with tf.compat.v1.lite.TFLiteConverter.from_frozen_graph.",
    ".task": "a MediaPipe bundle, which is a zip. Unzip it, and give a .tflite file from it.",
}


def kind_of(path: Path) -> str | None:
    """ "tflite", "keras", "h5" or "saved_model". None for weights that `any_weights` reads."""
    suffix = path.suffix.lower()
    if (path / "saved_model.pb").is_file() or path.name == "saved_model.pb":
        return "saved_model"
    if suffix in (".tflite", ".lite") or _start_of(path)[4:] == b"TFL3":
        return "tflite"
    if suffix in _UNREAD:
        raise InputError(f"{path}: {_UNREAD[suffix]}")
    if suffix in (".h5", ".hdf5", ".keras") and _start_of(path).startswith(b"\x89HDF"):
        return None if _is_squeezedet_keras(path) else "h5"
    return "keras" if suffix == ".keras" else None


def as_tflite(path: Path, input_size: tuple[int, int] | None = None) -> bytes:
    """`input_size` is for a Keras model or a SavedModel that takes pictures of any size."""
    kind = kind_of(path)
    path = path.parent if kind == "saved_model" and not path.is_dir() else path
    try:
        size, most = _stored_bytes(path, kind), MAX_BYTES if kind == "tflite" else _MOST_STORED_BYTES
        if size > most:
            raise InputError(f"{path}: its {size:,} bytes are past the limit of {most:,}. Give a smaller model.")
        return path.read_bytes() if kind == "tflite" else _converted(path, str(kind), input_size)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give the path of a model.") from None
    except zipfile.BadZipFile:
        raise InputError(f"{path}: a damaged .keras file, perhaps cut short. Copy or save it again.") from None


def _start_of(path: Path) -> bytes:
    with suppress(OSError), path.open("rb") as file:
        return file.read(8)
    return b""


def _is_squeezedet_keras(path: Path) -> bool:
    import h5py

    with suppress(OSError, KeyError, RuntimeError), h5py.File(path) as file:
        layers = file.get("model_weights", file)
        whole = "model_config" in file.attrs and "conv12" not in layers
        return any(name.startswith("fire2") for name in layers) and not whole
    return False


def _stored_bytes(path: Path, kind: str | None) -> int:
    if kind == "keras":
        with zipfile.ZipFile(path) as archive:
            return sum(entry.file_size for entry in archive.infolist())
    files = [path / "saved_model.pb", *path.glob("variables/*")] if kind == "saved_model" else [path]
    return sum(file.stat().st_size for file in files)


def _converted(path: Path, kind: str, input_size: tuple[int, int] | None) -> bytes:
    """In a process of its own, since the converter prints, may crash, and settles which Keras is in use."""
    with tempfile.TemporaryDirectory() as folder:
        out, size = Path(folder, "model.tflite"), map(str, input_size or ())
        command = [sys.executable, "-P", "-m", "compress.models.converter", kind, str(path.resolve()), str(out), *size]
        try:
            status = subprocess.run(command, capture_output=True, timeout=_MOST_SECONDS).returncode
        except subprocess.TimeoutExpired:
            raise InputError(f"{path}: not converted in {_MOST_SECONDS} seconds. Give it as a .tflite file.") from None
        if status == REFUSED:
            raise InputError(f"{path}: {out.read_text()}")
        if status:
            raise InputError(f"{path}: TensorFlow's converter crashed on it. Give it as a .tflite file.")
        return out.read_bytes()
