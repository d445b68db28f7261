"""TFLite metadata, written to the published metadata_schema.fbs, and the files zipped onto a model's end.

A table here is a dict from the schema's field numbers to values.
"""

import io
import zipfile
from collections.abc import Iterable, Mapping
from typing import Any

import flatbuffers
import numpy as np

NAME = "TFLITE_METADATA"
LABELS = "labels.txt"
DECODING = "decoding.json"

_FEATURES, _IMAGE, _BOX = 1, 2, 3  # ContentProperties
_DESCRIPTIONS, _VALUE_LABELS = 1, 3  # AssociatedFileType
_RGB, _BOUNDARIES = 1, 1


def describe(outputs: Iterable[str], licence: str, files: Iterable[str]) -> bytes:
    """ModelMetadata for a detector with these outputs, in order, and these files at its end."""
    last_axis = {0: np.int32(2), 1: np.int32(2)}
    content = {
        "location": {
            0: np.uint8(_BOX),
            1: {0: np.array([1, 0, 3, 2], np.uint32), 1: np.int8(_BOUNDARIES)},
            2: last_axis,
        }
    }
    tensors: dict[str, dict] = {n: {0: n, 3: content.get(n, {0: np.uint8(_FEATURES), 1: {}})} for n in outputs}
    unattached = [name for name in files if name != LABELS or "category" not in tensors]
    if "category" in tensors:
        tensors["category"][6] = [{0: LABELS, 2: np.int8(_VALUE_LABELS)}]
    picture = {0: "image", 3: {0: np.uint8(_IMAGE), 1: {0: np.int8(_RGB)}}}
    model: dict[int, Any] = {0: "squeezedet", 3: [{2: [picture], 3: list(tensors.values())}], 5: licence, 7: "1.0.0"}
    if unattached:
        model[6] = [{0: name, 2: np.int8(_DESCRIPTIONS)} for name in unattached]
    builder = flatbuffers.Builder()
    builder.Finish(_pack(builder, model), file_identifier=b"M001")
    return bytes(builder.Output())


def _pack(builder: flatbuffers.Builder, value: Any) -> int:
    if isinstance(value, str):
        return builder.CreateString(value)
    if isinstance(value, np.ndarray):
        return builder.CreateNumpyVector(value)
    if isinstance(value, list):
        items = [_pack(builder, item) for item in value]
        builder.StartVector(4, len(items), 4)
        for item in reversed(items):
            builder.PrependUOffsetTRelative(item)
        return builder.EndVector()
    offsets = {slot: _pack(builder, field) for slot, field in value.items() if not isinstance(field, np.integer)}
    builder.StartObject(max(value, default=-1) + 1)
    for slot, field in value.items():
        if slot in offsets:
            builder.PrependUOffsetTRelativeSlot(slot, offsets[slot], 0)
        else:
            getattr(builder, f"Prepend{field.dtype.name.capitalize()}Slot")(slot, int(field), 0)
    return builder.EndObject()


def with_files(model: bytes, files: Mapping[str, str]) -> bytes:
    """The model followed by an uncompressed zip, which is how runtimes expect its associated files."""
    stream = io.BytesIO(model)
    with zipfile.ZipFile(stream, "a") as archive:
        for name, text in files.items():
            archive.writestr(zipfile.ZipInfo(name), text)  # No date, so the same model is the same bytes.
    return stream.getvalue()


def files_of(model: bytes) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(io.BytesIO(model)) as archive:
            return {name: archive.read(name) for name in archive.namelist()}
    except zipfile.BadZipFile:
        return {}
