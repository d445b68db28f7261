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
MODEL_NAME = "squeezedet"

FEATURES, IMAGE, BOX = 1, 2, 3  # ContentProperties
DESCRIPTIONS, VALUE_LABELS = 1, 3  # AssociatedFileType
RGB, BOUNDARIES = 1, 1


def describe(outputs: Iterable[str], licence: str, files: Iterable[str]) -> bytes:
    """ModelMetadata for a detector with these outputs, in order, and these files at its end."""
    last_axis = {0: np.int32(2), 1: np.int32(2)}
    content = {
        "location": {
            0: np.uint8(BOX),
            1: {0: np.array([1, 0, 3, 2], np.uint32), 1: np.int8(BOUNDARIES)},
            2: last_axis,
        }
    }
    tensors: dict[str, dict] = {n: {0: n, 3: content.get(n, {0: np.uint8(FEATURES), 1: {}})} for n in outputs}
    unattached = [name for name in files if name != LABELS or "category" not in tensors]
    if "category" in tensors:
        tensors["category"][6] = [{0: LABELS, 2: np.int8(VALUE_LABELS)}]
    picture = {0: "image", 3: {0: np.uint8(IMAGE), 1: {0: np.int8(RGB)}}}
    model: dict[int, Any] = {0: MODEL_NAME, 3: [{2: [picture], 3: list(tensors.values())}], 5: licence, 7: "1.0.0"}
    if unattached:
        model[6] = [{0: name, 2: np.int8(DESCRIPTIONS)} for name in unattached]
    return packed(model)


def packed(model: Mapping[int, Any]) -> bytes:
    """A ModelMetadata table as a flatbuffer."""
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


def with_files(model: bytes, files: Mapping[str, str | bytes]) -> bytes:
    """The model followed by a zip. Android's reader needs it uncompressed, with offsets from the model's first byte."""
    stream = io.BytesIO(model)
    stream.seek(0, io.SEEK_END)
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content)  # No date, so the same model is the same bytes.
    return stream.getvalue()


def files_of(model: bytes) -> dict[str, bytes]:
    """The files at a model's end. Compressed ones are left out, as runtimes cannot read them either."""
    try:
        with zipfile.ZipFile(io.BytesIO(model)) as archive:
            stored = [entry for entry in archive.infolist() if entry.compress_type == zipfile.ZIP_STORED]
            return {entry.filename: archive.read(entry) for entry in stored}
    except (zipfile.BadZipFile, ValueError, EOFError, RuntimeError):
        return {}
