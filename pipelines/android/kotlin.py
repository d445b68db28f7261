"""The Gradle dependencies and the Kotlin source that run one particular model."""

from dataclasses import dataclass

import numpy as np

from compress.lite.runner import LiteDetector
from compress.tasks.convdet.head import CANDIDATES, SCORE_FLOOR
from pipelines.report.writing import render

# LiteRT 1.4 is the line whose Interpreter takes the GPU delegate. In 2.x the same Interpreter runs on the CPU only.
LITERT = "com.google.ai.edge.litert:litert:1.4.2"
LITERT_GPU = ("com.google.ai.edge.litert:litert-gpu:1.4.2", "com.google.ai.edge.litert:litert-gpu-api:1.4.2")
MEDIAPIPE = "com.google.mediapipe:tasks-vision:latest.release"


@dataclass(frozen=True)
class Recipe:
    libraries: tuple[str, ...]
    kotlin: str


def recipes(detector: LiteDetector, asset: str, threshold: float) -> dict[str, Recipe]:
    """By runtime. Each is one file with the same `Detector` class, so that an app can swap them."""
    interface = detector.interface
    shown = {
        "asset": asset,
        "threshold": threshold,
        "size": detector.input_size,
        "interface": interface,
        "head": interface.head,
        "labels": ", ".join(map(string, interface.labels)),
        "candidates": CANDIDATES,
        "floor": SCORE_FLOOR,
        "normalisation": None if detector.input_type == np.uint8 else interface.normalisation,
        "np": np,
        "string": string,
        "floats": floats,
    }
    if interface.head:  # MediaPipe has no way to decode it.
        return {"LiteRT": Recipe((LITERT, *LITERT_GPU), render("litert.kt", **shown))}
    return {
        "LiteRT": Recipe((LITERT,), render("litert.kt", **shown)),
        "MediaPipe": Recipe((MEDIAPIPE,), render("mediapipe.kt", **shown)),
    }


def string(text: str) -> str:
    """A Kotlin literal that holds exactly `text`."""

    def escaped(character: str) -> str:
        if character.isprintable():
            return "\\" + character if character in '\\"$' else character
        return "\\u" + character.encode("utf-16-be", "surrogatepass").hex(" ", 2).replace(" ", "\\u")

    return '"{}"'.format("".join(map(escaped, text)))


def floats(values: np.ndarray | float) -> str:
    return ", ".join(f"{value:.7g}f" for value in np.ravel(values))
