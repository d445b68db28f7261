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
        """The part of its download that no rounding shrinks, such as its graph and metadata. `model` is in int8."""
        kernels, biases = ({name: 0 * array for name, array in each.items()} for each in (model.kernels, model.biases))
        return self.size(replace(model, kernels=kernels, biases=biases))

    def score(self, model: Model, pictures: int) -> float:
        """On at most so many tuning pictures."""
        return model.task.score(self.file(model), self._first(pictures))

    def baseline_score(self, full: Model, pictures: int) -> float:
        """What a drop is counted from: another tool's own file, or else the float model."""
        return full.task.score(self.original or self.file(full), self._first(pictures))

    @property
    def original(self) -> bytes | None:
        return self.tune.original.content if self.tune.original else None

    def _first(self, pictures: int) -> Pictures:
        return replace(self.tune, samples=self.tune.samples[:pictures])
