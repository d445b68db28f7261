"""How to talk to a detector, ours or anyone's, as its metadata and its graph tell it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import msgspec
from ai_edge_litert import schema_py_generated as schema

from compress.data.dataset import class_index
from compress.errors import InputError
from compress.lite import metadata
from compress.lite import metadata_generated as fbs
from compress.lite.heads import Decoder, NotADetector, yolo
from compress.lite.heads.anchored import anchored_outputs
from compress.lite.heads.convdet import ConvDetOutputs
from compress.lite.heads.finished import FinishedOutputs, finished_outputs
from compress.lite.inspection import DAMAGE
from compress.lite.picture_input import Framing, Normalisation, PictureInput, input_size_of, picture_input
from compress.tasks.convdet.head import Head

NO_CLASS = ("???", "")  # rows of a label file that only keep the others' numbers
DEFAULT_THRESHOLD = 0.4  # for a file that holds none
MAX_CLASSES = 100_000
_LABEL_FILES = (fbs.AssociatedFileType.TENSOR_VALUE_LABELS, fbs.AssociatedFileType.TENSOR_AXIS_LABELS)


@dataclass(frozen=True)
class Hints:
    """What the user says of a file. The range and the names serve only where its metadata has none."""

    input_range: tuple[float, float] | None = None  # what pixels 0 and 255 become
    class_names: tuple[str, ...] = ()
    renames: tuple[tuple[str, str], ...] = ()  # a class's name, and what to call it


NO_HINTS = Hints()


@dataclass(frozen=True)
class Interface:
    licence: str
    labels: tuple[str, ...]
    named: bool  # False if the labels are only the classes' numbers
    input: PictureInput
    decoder: Decoder
    threshold: float | None  # the one that was tuned for this file

    @property
    def framing(self) -> Framing:
        return Framing(self.input.size, letterbox=isinstance(self.decoder, yolo.YoloOutputs))

    @property
    def class_count(self) -> int | None:
        return self.decoder.classes

    @property
    def normalisation(self) -> Normalisation | None:
        return self.input.normalisation

    @property
    def head(self) -> Head | None:
        """Set if the file is ours, and ends at the head."""
        return self.decoder.head if isinstance(self.decoder, ConvDetOutputs) else None

    @property
    def outputs(self) -> tuple[int, ...] | None:
        """Where the boxes, classes, scores and count are, if the file gives those."""
        return self.decoder.outputs if isinstance(self.decoder, FinishedOutputs) else None

    @property
    def box_order(self) -> tuple[int, ...] | None:
        return self.decoder.box_order if isinstance(self.decoder, FinishedOutputs) else None


def interface_of(file: bytes, name: str = "the model", hints: Hints = NO_HINTS) -> Interface:
    with _naming(name):
        return _read(file, hints)


def threshold_of(file: bytes, name: str = "the model") -> float | None:
    """What `metadata.with_threshold` put into a model of any kind."""
    with _naming(name):
        return _threshold(metadata.files_of(file))


@contextmanager
def _naming(name: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"{name}: {error}") from None
    except (*DAMAGE, KeyError, RecursionError):
        raise InputError(f"{name}: its metadata or labels are damaged. Copy or export it again.") from None


def input_and_labels(file: bytes, name: str, hints: Hints) -> tuple[PictureInput, tuple[str, ...]]:
    """Of any model that takes a picture. It may have no labels."""
    with _naming(name):
        picture, names = _input_and_labels(file, hints)
    return picture, _renamed(names or hints.class_names, hints.renames)


def _input_and_labels(file: bytes, hints: Hints) -> tuple[PictureInput, tuple[str, ...]]:
    described, files = metadata.description_of(file), metadata.files_of(file)
    note = yolo.export_note(files)
    picture = picture_input(file, described, hints.input_range, yolo.INPUT_RANGE if note else None)
    return picture, note.labels if note else _listed_labels(described, files)


def _read(file: bytes, hints: Hints) -> Interface:
    described, files = metadata.description_of(file), metadata.files_of(file)
    note = yolo.export_note(files)
    decoder = _decoder(file, described, files, note)
    picture, names = _input_and_labels(file, hints)
    if picture.grey:
        raise NotADetector("its input is grey. Export it to take one picture, as [1, height, width, 3].")
    names = names or _checked(hints.class_names, decoder)
    if names and decoder.classes == len(names) - 1 and names[0] in (*NO_CLASS, "background"):
        names = names[1:]  # SSD's label files often start with the background, which its outputs do not count.
    if not names and not 0 < (decoder.classes or 0) <= MAX_CLASSES:
        raise InputError("no labels in its metadata. Give its classes in order, with --class_names.")
    labels = _renamed(names or tuple(map(str, range(decoder.classes or 0))), hints.renames)
    licence = ((described and described.license) or b"").decode() or (note and note.license) or "Not stated"
    return Interface(licence, labels, bool(names), picture, decoder, _threshold(files))


def _decoder(
    file: bytes, described: fbs.ModelMetadataT | None, files: Mapping[str, bytes], note: yolo.ExportNote | None
) -> Decoder:
    if metadata.DECODING.encode() in _unattached(described):
        _label_lines(files, metadata.LABELS)  # A file that was cut short has lost both, and is told so.
        return ConvDetOutputs(msgspec.json.decode(files[metadata.DECODING], type=Head))
    about = described.subgraphMetadata[0] if described else fbs.SubGraphMetadataT()
    graph, size = schema.Model.GetRootAs(file).Subgraphs(0), input_size_of(file)
    tensors = map(graph.Tensors, graph.OutputsAsNumpy())
    shapes = [[tensor.Shape(i) for i in range(tensor.ShapeLength())] for tensor in tensors]
    ours = bool(described and described.name == metadata.MODEL_NAME.encode())
    decoder = (
        anchored_outputs(about)
        or (size and yolo.yolo_outputs(shapes, size, note))
        or finished_outputs(file, about.outputTensorMetadata or (), ours)
    )
    if not decoder:
        raise NotADetector(
            f"{'' if described else 'no metadata, and '}its outputs ({', '.join(map(str, shapes))}) are not a "
            "detector's four (boxes, classes, scores and their count), nor YOLOv5's, v8's or Model Maker's. "
            "Export it with its post-processing."
        )
    return decoder


def _unattached(described: fbs.ModelMetadataT | None) -> list[bytes]:
    return [entry.name for entry in (described and described.associatedFiles) or ()]


def _listed_labels(described: fbs.ModelMetadataT | None, files: Mapping[str, bytes]) -> tuple[str, ...]:
    if metadata.LABELS.encode() in _unattached(described):
        return _label_lines(files, metadata.LABELS)
    for tensor in (described and described.subgraphMetadata[0].outputTensorMetadata) or ():
        for entry in tensor.associatedFiles or ():
            if entry.type in _LABEL_FILES:
                return _label_lines(files, entry.name.decode())
    return ()


def _label_lines(files: Mapping[str, bytes], label_file: str) -> tuple[str, ...]:
    if not files.get(label_file, b"").strip():
        raise InputError(f"no labels at its end, where {label_file!r} should be. Copy or export it again.")
    return tuple(line.decode("utf-8-sig") for line in files[label_file].splitlines())


def _checked(names: Sequence[str], decoder: Decoder) -> tuple[str, ...]:
    background = bool(names) and names[0] in (*NO_CLASS, "background")
    if names and decoder.classes not in (None, len(names), len(names) - background):
        raise InputError(f"it has {decoder.classes} classes, but --class_names has {len(names)}. Name each, in order.")
    return tuple(names)


def _renamed(names: Sequence[str], renames: Sequence[tuple[str, str]]) -> tuple[str, ...]:
    changes = {names[index]: new for old, new in renames if (index := class_index(names, old)) is not None}
    return tuple(changes.get(name, name) for name in names)


def _threshold(files: Mapping[str, bytes]) -> float | None:
    if metadata.THRESHOLD not in files:
        return None
    if not 0 <= (threshold := float(files[metadata.THRESHOLD])) <= 1:
        raise ValueError("no score is that")
    return threshold
