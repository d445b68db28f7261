"""How to talk to a detector, ours or anyone's, as its metadata tells it. Field numbers are metadata_schema.fbs's."""

import json
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers, number_types
from flatbuffers.table import Table

from compress.errors import InputError
from compress.lite import metadata
from compress.lite.inspection import DAMAGE, operators_of
from compress.tasks.convdet.head import Head

STANDARD_OUTPUTS = ("location", "category", "score", "number of detections")
NO_CLASS = ("???", "")  # rows of a label file that only keep the others' numbers
_NORMALIZATION = 1  # ProcessUnitOptions


@dataclass(frozen=True)
class Interface:
    licence: str
    labels: tuple[str, ...]
    label_file: str
    class_count: int | None  # as the graph has it, where that can be told
    normalisation: tuple[np.ndarray, np.ndarray] | None  # the input's mean and deviation, each of 1 or 3 values
    head: Head | None = None  # set if the file ends at the head
    outputs: tuple[int, ...] = (0, 1, 2, 3)  # where each of STANDARD_OUTPUTS is
    box_order: tuple[int, ...] = (1, 0, 3, 2)  # where left, top, right and bottom are


@dataclass(frozen=True)
class _Fields:
    """A flatbuffer table. A missing table reads as one whose fields are all missing."""

    table: Table | None

    def _offset(self, field: int) -> int:
        return self.table.Offset(4 + 2 * field) if self.table else 0

    def text(self, field: int) -> str:
        return self.table.String(self.table.Pos + at).decode() if self.table and (at := self._offset(field)) else ""

    def byte(self, field: int) -> int:
        return self.table.Bytes[self.table.Pos + at] if self.table and (at := self._offset(field)) else 0

    def numbers(self, field: int, kind: type) -> np.ndarray:
        return self.table.GetVectorAsNumpy(kind, at) if self.table and (at := self._offset(field)) else np.empty(0)

    def child(self, field: int) -> "_Fields":
        return _follow(self.table.Bytes, self.table.Pos + at) if self.table and (at := self._offset(field)) else _NONE

    def children(self, field: int) -> list["_Fields"]:
        if not (self.table and (at := self._offset(field))):
            return []
        return [_follow(self.table.Bytes, self.table.Vector(at) + 4 * i) for i in range(self.table.VectorLen(at))]


_NONE = _Fields(None)


def _follow(content: bytes, position: int) -> _Fields:
    return _Fields(Table(content, Table(content, 0).Indirect(position)))


def interface_of(file: bytes, name: str = "the model") -> Interface:
    try:
        return _read(file, name)
    except (*DAMAGE, KeyError, RecursionError):
        raise InputError(f"{name}: its metadata or labels are damaged. Copy or export it again.") from None


def _read(file: bytes, name: str) -> Interface:
    model = schema.Model.GetRootAs(file)
    entries = {entry.Name().decode(): entry.Buffer() for entry in map(model.Metadata, range(model.MetadataLength()))}
    if metadata.NAME not in entries:
        raise InputError(f"{name}: no metadata, so its labels and outputs are unknown. Add TFLite metadata to it.")
    root = _follow(model.Buffers(entries[metadata.NAME]).DataAsNumpy().tobytes(), 0)
    graph, files = root.children(3)[0], metadata.files_of(file)
    units = [
        unit.child(1) for tensor in graph.children(2) for unit in tensor.children(4) if unit.byte(0) == _NORMALIZATION
    ]
    normalisation = _normalisation(units[0], name) if units else None
    licence = root.text(5) or "Not stated"
    if any(entry.text(0) == metadata.DECODING for entry in root.children(6)):
        labels, head = _labels(files, metadata.LABELS, name), Head(**json.loads(files[metadata.DECODING]))
        return Interface(licence, labels, metadata.LABELS, head.classes, normalisation, head)

    tensors = graph.children(3)
    if len(tensors) != len(STANDARD_OUTPUTS):
        raise InputError(
            f"{name}: its outputs are not a detector's four (boxes, classes, scores and their count). "
            "Export it with its post-processing."
        )
    names = [tensor.text(0) for tensor in tensors]
    # As in MediaPipe: outputs that do not have the standard names are taken to be in the standard order.
    outputs = tuple(map(names.index, STANDARD_OUTPUTS)) if set(names) == set(STANDARD_OUTPUTS) else (0, 1, 2, 3)
    listed = [entry.text(0) for entry in tensors[outputs[1]].children(6) if entry.byte(2) == metadata.VALUE_LABELS]
    if not listed:
        raise InputError(f"{name}: no labels in its metadata. Attach a label file to its output of classes.")
    labels, count = _labels(files, listed[0], name), _class_count(file, root.text(0) == metadata.MODEL_NAME)
    if count == len(labels) - 1 and labels[0] in (*NO_CLASS, "background"):
        labels = labels[1:]  # SSD's label files often start with the background, which its outputs do not count.
    return Interface(
        licence, labels, listed[0], count, normalisation, None, outputs, _box_order(tensors[outputs[0]], name)
    )


def _labels(files: Mapping[str, bytes], label_file: str, name: str) -> tuple[str, ...]:
    if not files.get(label_file, b"").strip():
        raise InputError(f"{name}: no labels at its end, where {label_file!r} should be. Copy or export it again.")
    return tuple(line.decode("utf-8-sig") for line in files[label_file].splitlines())


def _normalisation(options: _Fields, name: str) -> tuple[np.ndarray, np.ndarray]:
    mean, deviation = (options.numbers(field, number_types.Float32Flags) for field in (0, 1))
    if not ({len(mean), len(deviation)} <= {1, 3} and deviation.all() and np.isfinite([*mean, *deviation]).all()):
        raise InputError(f"{name}: its input's mean and std are unusable. Give 1 or 3 of each in its metadata.")
    return mean, deviation


def _box_order(location: _Fields, name: str) -> tuple[int, ...]:
    content = location.child(3)
    box = content.child(1) if content.byte(0) == metadata.BOX else _NONE
    order = tuple(box.numbers(0, number_types.Uint32Flags).tolist()) or (0, 1, 2, 3)
    if box.byte(1) != metadata.BOUNDARIES or box.byte(2) or sorted(order) != [0, 1, 2, 3]:
        raise InputError(
            f"{name}: its metadata does not give boxes as four edges in fractions of the picture. "
            "Export it with BOUNDARIES and RATIO boxes."
        )
    return order


def _class_count(file: bytes, ours: bool) -> int | None:
    for code, operator in operators_of(file):
        if code == "TFLite_Detection_PostProcess":
            return flexbuffers.Loads(operator.CustomOptionsAsNumpy().tobytes())["num_classes"]
        if ours and code == schema.BuiltinOperator.SOFTMAX:
            return int(schema.Model.GetRootAs(file).Subgraphs(0).Tensors(operator.Outputs(0)).ShapeAsNumpy()[-1])
    return None


def relabelled(file: bytes, names: Mapping[str, str], name: str = "the model") -> bytes:
    """The same detector with some of its classes under other names. The keys of `names` are case-folded."""
    interface = interface_of(file, name)
    labels = "".join(f"{names.get(label.casefold(), label)}\n" for label in interface.labels)
    return metadata.with_files(file, {**metadata.files_of(file), interface.label_file: labels})
