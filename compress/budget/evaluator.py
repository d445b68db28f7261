"""Weighing and scoring a model's real file, for the searches."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from compress.graph.model import Model
from compress.lite.inspection import download_bytes
from compress.lite.metadata import THRESHOLD_BYTES
from compress.reports.detections import Pictures


@dataclass(frozen=True)
class Evaluator:
    file: Callable[[Model], bytes]  # the .tflite as it would be shipped
    tune: Pictures

    def size(self, model: Model) -> int:
        """Its download, with room for the threshold that is tuned last."""
        return download_bytes(self.file(model)) + THRESHOLD_BYTES

    def overhead(self, model: Model) -> int:
        """The part of its download that no rounding shrinks, such as metadata and anchors."""
        return model.task.overhead()

    def score(self, model: Model, pictures: int) -> float:
        """On at most so many tuning pictures."""
        return model.task.score(self.file(model), replace(self.tune, samples=self.tune.samples[:pictures]))
