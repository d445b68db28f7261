"""Running a .tflite file in LiteRT."""

import json
import os
import threading
import time
from collections.abc import Sequence

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from compress.boxes import Detections
from compress.errors import InputError
from compress.lite import metadata
from compress.models.head import Head
from compress.quiet import native_logs_hidden


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def load(file: bytes, threads: int, name: str = "the model") -> Interpreter:
    try:
        with native_logs_hidden():
            interpreter = Interpreter(model_content=file, num_threads=threads)
            interpreter.allocate_tensors()
    except (ValueError, RuntimeError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"{name}: LiteRT cannot load it ({cause}). Export it with built-in operators.") from None
    return interpreter


class LiteDetector:
    """A detector in a .tflite file. Each thread that calls `detect` gets an interpreter of its own."""

    def __init__(self, file: bytes, name: str = "the model", threads: int = 1) -> None:
        self._file, self._name, self._threads, self._local = file, name, threads, threading.local()
        files = metadata.files_of(file)
        if metadata.LABELS not in files:
            raise InputError(f"{name}: no labels in its metadata, so it is no detector that can be scored. Add them.")
        self.classes = tuple(files[metadata.LABELS].decode().splitlines())
        self._head = Head(**json.loads(files[metadata.DECODING])) if metadata.DECODING in files else None
        interpreter = self._interpreter()
        (picture,) = interpreter.get_input_details()
        self._input, self.input_size = picture["index"], (int(picture["shape"][2]), int(picture["shape"][1]))
        self._outputs = [output["index"] for output in interpreter.get_output_details()]

    def _interpreter(self) -> Interpreter:
        if not hasattr(self._local, "interpreter"):
            self._local.interpreter = load(self._file, self._threads, self._name)
        return self._local.interpreter

    def detect(self, pixels: np.ndarray) -> Detections:
        """Detections in one picture of the input size, with boxes in fractions of its sides."""
        interpreter = self._interpreter()
        interpreter.set_tensor(self._input, pixels[None])
        interpreter.invoke()
        outputs = [interpreter.get_tensor(index)[0] for index in self._outputs]
        if self._head:
            return self._head.detect(np.concatenate(outputs, -1))
        boxes, labels, scores, count = outputs
        return Detections(boxes[:, [1, 0, 3, 2]], labels.astype(int), scores)[: int(count)]


def latencies_ms(files: Sequence[bytes], threads: int, rounds: int = 15) -> list[float]:
    """The median time of one inference for each file. They take turns, so that they share the machine's noise."""
    interpreters = [load(file, threads) for file in files]
    times = np.zeros((rounds + 1, len(files)))
    for interpreter in interpreters:
        for tensor in interpreter.get_input_details():
            noise = np.random.default_rng(0).integers(0, 128, tensor["shape"])
            interpreter.set_tensor(tensor["index"], noise.astype(tensor["dtype"]))
    for turn in times:
        for i, interpreter in enumerate(interpreters):
            start = time.perf_counter()
            interpreter.invoke()
            turn[i] = time.perf_counter() - start
    return (np.median(times[1:], 0) * 1000).tolist()
