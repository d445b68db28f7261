"""TFLite metadata, through the bindings of metadata.fbs, and the files zipped onto a model's end."""

import hashlib
import io
import zipfile
import zlib
from collections.abc import Iterable, Mapping
from typing import Literal

import flatbuffers
from ai_edge_litert import schema_py_generated as schema

from compress.lite import metadata_generated as fbs
from compress.lite.inspection import buffer_of

NAME = "TFLITE_METADATA"
LABELS = "labels.txt"
DECODING = "decoding.json"
THRESHOLD = "threshold.txt"
THRESHOLD_BYTES = 150  # the most that `with_threshold` adds to a file, on disk or as a download
MODEL_NAME = "squeezedet"
_MAX_INFLATED_BYTES = 1_000_000
_MAX_COPIED_BYTES = 50_000_000
_BAD_ZIP = (zipfile.BadZipFile, ValueError, EOFError, RuntimeError, zlib.error)


def describe(outputs: Iterable[str], licence: str, files: Iterable[str]) -> bytes:
    """ModelMetadata for a detector with these outputs, in order, and these files at its end."""
    tensors = [_output(name) for name in outputs]
    attached = {file.name for tensor in tensors for file in tensor.associatedFiles or ()}
    others = [fbs.AssociatedFileT(name, fbs.AssociatedFileType.DESCRIPTIONS) for name in files if name not in attached]
    picture = fbs.ContentT(fbs.ContentProperties.ImageProperties, fbs.ImagePropertiesT(fbs.ColorSpaceType.RGB))
    graph = fbs.SubGraphMetadataT([fbs.TensorMetadataT("image", picture)], tensors)
    model = fbs.ModelMetadataT(MODEL_NAME, [graph], licence, others or None, minParserVersion="1.0.0")
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), file_identifier=b"M001")
    return bytes(builder.Output())


def _output(name: str) -> fbs.TensorMetadataT:
    if name == "location":
        edges = fbs.BoundingBoxPropertiesT([1, 0, 3, 2], fbs.BoundingBoxType.BOUNDARIES)
        content = fbs.ContentT(fbs.ContentProperties.BoundingBoxProperties, edges, fbs.ValueRangeT(2, 2))
    else:
        content = fbs.ContentT(fbs.ContentProperties.FeatureProperties, fbs.FeaturePropertiesT())
    labels = fbs.AssociatedFileT(LABELS, fbs.AssociatedFileType.TENSOR_VALUE_LABELS)
    return fbs.TensorMetadataT(name, content, associatedFiles=[labels] if name == "category" else None)


def description_of(file: bytes) -> fbs.ModelMetadataT | None:
    """The file's metadata, if it has any. Its strings are bytes."""
    model = schema.Model.GetRootAs(file)
    for entry in map(model.Metadata, range(model.MetadataLength())):
        if entry.Name() == NAME.encode():
            return fbs.ModelMetadataT.InitFromPackedBuf(buffer_of(file, entry.Buffer()).tobytes())
    return None


def with_files(model: bytes, files: Mapping[str, str | bytes]) -> bytes:
    """The model followed by a zip. Android's reader needs it uncompressed, with offsets from the model's first byte."""
    return _zipped(model, files, "w")


def with_files_of(model: bytes, other: bytes) -> bytes:
    """The model followed by the files at the end of another, if that has any."""
    files = files_of(other, _MAX_COPIED_BYTES)
    return with_files(model, files) if files else model


def files_of(model: bytes, most: int = _MAX_INFLATED_BYTES) -> dict[str, bytes]:
    """The files at a model's end, but for compressed ones that are too large to be labels or settings."""
    try:
        with zipfile.ZipFile(io.BytesIO(model)) as archive:
            return {
                entry.filename: archive.read(entry)
                for entry in archive.infolist()
                if entry.compress_type == zipfile.ZIP_STORED or entry.file_size <= most
            }
    except _BAD_ZIP:
        return {}


def with_threshold(file: bytes, threshold: float) -> bytes:
    """The file with the score threshold to use, in thousandths.

    It is a file of its own at the end. The schema's own field is not used, since runtimes drop every score under it.
    """
    files = files_of(file)
    if files.pop(THRESHOLD, None) is not None:
        file = with_files(_without_files(file), files)
    return _zipped(file, {THRESHOLD: f"{threshold:.3f}\n"}, "a")


def digest_of(file: bytes) -> str:
    """The same for files that differ in nothing but their threshold, and so find the same."""
    digest = hashlib.sha1(_without_files(file))
    digest.update(repr([entry for entry in files_of(file).items() if entry[0] != THRESHOLD]).encode())
    return digest.hexdigest()


def _zipped(model: bytes, files: Mapping[str, str | bytes], mode: Literal["w", "a"]) -> bytes:
    stream = io.BytesIO(model)
    stream.seek(0, io.SEEK_END)
    with zipfile.ZipFile(stream, mode) as archive:
        for name, content in files.items():
            archive.writestr(zipfile.ZipInfo(name), content)  # No date, so the same model is the same bytes.
    return stream.getvalue()


def _without_files(file: bytes) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(file)) as archive:
            return file[: min(entry.header_offset for entry in archive.infolist())]
    except _BAD_ZIP:
        return file
