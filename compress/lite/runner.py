"""Running a .tflite file in LiteRT."""

import os
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from ai_edge_litert.interpreter import Interpreter
from PIL import Image

from compress.data.boxes import Detections
from compress.errors import InputError
from compress.lite.interface import NO_CLASS, NO_HINTS, Hints, interface_of
from compress.lite.picture_input import PictureInput
from compress.system.native_logs import native_logs_hidden


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def latency_threads() -> int:
    """Apps seldom get more than a phone's four big cores."""
    return min(cores(), 4)


@contextmanager
def _refusing(name: str, doing: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, RuntimeError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{name}: LiteRT cannot {doing} it ({cause}). Export it with built-in operators.") from None


def load(file: bytes, threads: int, name: str = "the model") -> Interpreter:
    with _refusing(name, "load"), native_logs_hidden():
        interpreter = Interpreter(model_content=file, num_threads=threads)
        interpreter.allocate_tensors()
    return interpreter


def warmed_up(file: bytes, threads: int, name: str = "the model") -> Interpreter:
    """Any model, with noise in its inputs and its first, slower inference behind it."""
    interpreter = load(file, threads, name)
    with _refusing(name, "run"):
        for tensor in interpreter.get_input_details():
            kind = np.dtype(tensor["dtype"])
            top = 1 if kind.kind == "i" and kind.itemsize >= 4 else 128  # Wide integers are indices: only 0 is safe.
            noise = np.random.default_rng(0).integers(0, top, tensor["shape"], np.uint8)
            interpreter.set_tensor(tensor["index"], noise.astype(kind))
        interpreter.invoke()
    return interpreter


def inference_times_ms(interpreters: Sequence[Interpreter], rounds: int) -> np.ndarray:
    """[rounds, interpreters]. They take turns, so that they share the machine's noise."""
    times = np.zeros((rounds, len(interpreters)))
    for turn in times:
        for i, interpreter in enumerate(interpreters):
            start = time.perf_counter()
            interpreter.invoke()
            turn[i] = time.perf_counter() - start
    return times * 1000


def latencies_ms(files: Sequence[bytes], threads: int, rounds: int = 15) -> list[float]:
    """The median time of one inference for each file."""
    return np.median(inference_times_ms([warmed_up(file, threads) for file in files], rounds), 0).tolist()


class LiteModel:
    """A .tflite file that takes one picture. Threads may call it at once: each borrows an interpreter."""

    def __init__(self, file: bytes, picture: PictureInput, name: str = "the model", threads: int = 1) -> None:
        self._file, self._picture, self._name, self._threads = file, picture, name, threads
        self._idle = [load(file, threads, name)]
        self._input = self._idle[0].get_input_details()[0]["index"]
        self._outputs = self._idle[0].get_output_details()
        self.answers_in_floats = all(output["dtype"] == np.float32 for output in self._outputs)

    def answer(self, pixels: np.ndarray) -> list[np.ndarray]:
        """The file's outputs, as real numbers, for one RGB picture of the input size."""
        try:
            interpreter = self._idle.pop()
        except IndexError:
            interpreter = load(self._file, self._threads, self._name)
        with _refusing(self._name, "run"):
            interpreter.set_tensor(self._input, self._picture.tensor(pixels))
            interpreter.invoke()
        outputs = [_real(interpreter.get_tensor(each["index"]), *each["quantization"]) for each in self._outputs]
        self._idle.append(interpreter)
        return outputs


class LiteDetector(LiteModel):
    def __init__(self, file: bytes, name: str = "the model", threads: int = 1, hints: Hints = NO_HINTS) -> None:
        self.interface = interface_of(file, name, hints)
        super().__init__(file, self.interface.input, name, threads)
        self.classes, self.framing = self.interface.labels, self.interface.framing
        self.input_size, self.input_type = self.interface.input.size, self.interface.input.dtype
        self._named = np.array([label not in NO_CLASS for label in self.classes])

    def detect(self, pixels: np.ndarray, threshold: float = 0.0) -> Detections:
        """Detections in one picture of the input size, with boxes in fractions of its sides."""
        outputs = self.answer(pixels)
        try:
            found = self.interface.decoder.detect(outputs, threshold)
        except ValueError, IndexError, TypeError, OverflowError:
            shapes = ", ".join(str(list(output.shape)) for output in outputs)
            raise InputError(
                f"{self._name}: its outputs ({shapes}) are not what its metadata or their shapes say. "
                "Export it with its post-processing."
            ) from None
        if len(odd := found.labels[(found.labels < 0) | (found.labels >= len(self.classes))]):
            raise InputError(
                f"{self._name}: it found class {odd[0]}, but has {len(self.classes)} labels. Add the rest."
            )
        found = found[self._named[found.labels] & (found.scores >= threshold)]
        return Detections(found.boxes.clip(0, 1), found.labels, found.scores)

    def find(self, picture: Image.Image, threshold: float = 0.0) -> Detections:
        """Detections that score at least `threshold` in an RGB picture of any size, in its own pixels."""
        return self.framing.in_picture(self.detect(self.framing.pixels(picture), threshold), picture.size)

    def listed(self, found: Detections) -> list[dict[str, Any]]:
        """As plain data, with the classes' names."""
        return [
            {"label": self.classes[label], "score": round(score, 5), "box": [round(edge, 2) for edge in box]}
            for box, label, score in zip(found.boxes.tolist(), found.labels, found.scores.tolist(), strict=True)
        ]


def _real(values: np.ndarray, scale: float, zero: int) -> np.ndarray:
    return (values.astype(np.float32) - zero) * scale if scale and values.dtype.kind in "iu" else values
