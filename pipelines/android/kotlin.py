"""The `Detector` class for one particular model, and what each runtime needs beside it."""

import textwrap
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from compress.lite import metadata
from compress.lite.heads import Decoder, anchored, suppression, yolo
from compress.lite.heads.convdet import ConvDetOutputs
from compress.lite.heads.finished import FinishedOutputs
from compress.lite.interface import NO_CLASS
from compress.lite.picture_input import LETTERBOX_GREY
from compress.lite.runner import LiteDetector, load
from compress.tasks.convdet import head as convdet
from pipelines.android import builtin
from pipelines.android.templates import floats, kotlin_file, names_in, render, verbatim

# LiteRT 1.4 is the line whose Interpreter takes the GPU delegate. In 2.x the same Interpreter runs on the CPU only.
LITERT = "com.google.ai.edge.litert:litert:1.4.2"
LITERT_GPU = ("com.google.ai.edge.litert:litert-gpu:1.4.2", "com.google.ai.edge.litert:litert-gpu-api:1.4.2")
MEDIAPIPE = "com.google.mediapipe:tasks-vision:latest.release"
# MediaPipe reaches these by name, from native code and by reflection, and brings no rules of its own.
MEDIAPIPE_RULES = (
    "-keep class com.google.mediapipe.** { *; }",
    "-keep class com.google.protobuf.** { *; }",
    "-keep class com.google.common.flogger.** { *; }",
    "-dontwarn com.google.mediapipe.**",
    "-dontwarn com.google.auto.value.**",
)
NATIVE_FOLDER = "cpp/squeezedet"
_ELEMENTS = {"uint8": "Byte", "int8": "Byte", "int16": "Short", "float32": "Float"}


@dataclass(frozen=True)
class Recipe:
    """Every runtime's `kotlin` is one file with the same `Detector` class, so that an app can swap them."""

    kotlin: str
    libraries: tuple[str, ...] = ()
    keep_rules: tuple[str, ...] = ()
    runtime_sources: dict[str, str] = field(default_factory=dict)

    def sources(self, package: str, kotlin_folder: str = "java") -> dict[str, str]:
        """By their paths within a source set, such as src/main."""
        others = {name.format(kotlin=kotlin_folder): text for name, text in self.runtime_sources.items()}
        return in_package(package, {"Detector.kt": self.kotlin}, kotlin_folder) | others


def in_package(package: str, sources: dict[str, str], kotlin_folder: str = "java") -> dict[str, str]:
    # Packages from web addresses can hold Kotlin's keywords, as those of India and Iceland do.
    line = ".".join(f"`{part}`" if part in _KEYWORDS else part for part in package.split("."))
    folder = "/".join([kotlin_folder, *package.split(".")])
    return {f"{folder}/{name}": f"package {line}\n\n{text}" for name, text in sources.items()}


_KEYWORDS = {"as", "fun", "in", "is", "object", "typealias", "typeof", "val", "var", "when"}


def native_build(source_set: str = "src/main") -> str:
    """The line for a module's `android` block, in either Gradle dialect."""
    return f'externalNativeBuild {{ cmake {{ path = file("{source_set}/{NATIVE_FOLDER}/CMakeLists.txt") }} }}'


def recipes(file: bytes, detector: LiteDetector, asset: str, threshold: float) -> dict[str, Recipe]:
    """For each runtime that can run the model."""
    interface, gpu = detector.interface, isinstance(detector.interface.decoder, ConvDetOutputs)
    picture = interface.input
    shown = {"asset": asset, "threshold": threshold, "size": picture.size, "interface": interface}
    shown |= {"element": _ELEMENTS[picture.dtype.name], "grey": LETTERBOX_GREY, "no_class": NO_CLASS}
    shown |= {"limits": None if picture.dtype.kind == "f" else np.iinfo(picture.dtype)}
    shown |= _decoding(interface.decoder)
    outputs = [_reading(i, output) for i, output in enumerate(load(file, 1).get_output_details())]

    litert = kotlin_file("detector/Detector.kt", runtime="litert", gpu=gpu, outputs=outputs, **shown)
    found = {"LiteRT": Recipe(litert, (LITERT, *LITERT_GPU) if gpu else (LITERT,))}
    if _suits_mediapipe(file, detector):
        found["MediaPipe"] = Recipe(kotlin_file("detector/mediapipe.kt", **shown), (MEDIAPIPE,), MEDIAPIPE_RULES)
    if not builtin.obstacle(file):
        own = kotlin_file("detector/Detector.kt", runtime="builtin", **shown)
        found["builtin"] = Recipe(own, runtime_sources=builtin_sources())
    return found


def builtin_sources() -> dict[str, str]:
    pairs = ", ".join(f'{code}\0to\0"{name}"' for name, code in builtin.OPERATORS.items())
    shown = {"operator_codes": [line.replace("\0", " ") for line in textwrap.wrap(pairs, 112)]}
    return {
        f"{{kotlin}}/squeezedet/builtin/{name}": render(f"builtin/{name}", max_window=builtin.MAX_WINDOW, **shown)
        for name in names_in("builtin")
    } | {f"{NATIVE_FOLDER}/{name}": verbatim(f"cpp/{name}") for name in names_in("cpp")}


def _suits_mediapipe(file: bytes, detector: LiteDetector) -> bool:
    """It goes by the metadata alone, and takes neither raw heads nor int8."""
    interface = detector.interface
    known = isinstance(interface.decoder, FinishedOutputs | anchored.AnchoredOutputs)
    labelled = bool(metadata.description_of(file)) and interface.named and bool(metadata.files_of(file))
    plain = interface.input.dtype in (np.uint8, np.float32) and not interface.input.channels_first
    return known and labelled and plain and detector.answers_in_floats


def _reading(index: int, output: dict[str, Any]) -> str:
    """The Kotlin that gives one of LiteRT's outputs as floats."""
    if output["dtype"] == np.float32:
        return f"floats({index})"
    scale, zero = output["quantization"]
    return f"dequantized({index}, {255 if output['dtype'] == np.uint8 else -1}, {floats(scale or 1)}, {zero})"


def _decoding(decoder: Decoder) -> dict[str, Any]:
    """Which template decodes these outputs, and its settings."""
    shown = {"decoder": decoder, "across_classes": False}
    if isinstance(decoder, ConvDetOutputs):
        limits = {"candidates": decoder.head.candidates, "floor": convdet.SCORE_FLOOR}
        return shown | limits | {"decoding": "convdet", "scales": _scales(decoder.head)}
    shown |= {"candidates": suppression.CANDIDATES, "floor": suppression.SCORE_FLOOR}
    if isinstance(decoder, yolo.YoloOutputs):
        return shown | {"decoding": "yolo", "max_iou": yolo.NMS_IOU[decoder.version], "max_boxes": yolo.MAX_DETECTIONS}
    if isinstance(decoder, anchored.AnchoredOutputs):
        limits = {"max_iou": anchored.NMS_IOU, "max_boxes": anchored.MAX_DETECTIONS}
        return shown | limits | {"decoding": "anchored", "across_classes": True}
    return shown | {"decoding": "standard"}


def _scales(head: convdet.Head) -> list[tuple]:
    """Each scale's first anchor and columns, and in fractions of the picture its first centre, pitch and sizes."""
    shapes = np.split(np.array(head.anchors), len(head.grids))
    scales = zip(head.first_cells[:-1], head.grids, *head.centre_grids(), shapes, strict=True)
    return [
        (cell * head.per_cell, columns, *(part / head.input_size for part in parts))
        for cell, (columns, _), *parts in scales
    ]
