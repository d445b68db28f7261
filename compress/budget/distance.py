"""How far a model's outputs are from another's. It tells apart differences that a score's noise hides."""

import math

import numpy as np

from compress.budget.calibration import CalibrationData
from compress.data.mosaic import Example
from compress.graph.forward import forward
from compress.graph.model import Model

BATCHES = 4
_BATCH_PIXELS, _MOST_IN_BATCH = 600_000, 16
_STREAM = 2**31  # past any step's number


class Distance:
    """The distillation loss against `teacher`, in floats."""

    def __init__(self, teacher: Model, calibration: CalibrationData, batches: int = BATCHES) -> None:
        self._batches = [np.stack([example.pixels for example in batch]) for batch in held_out(calibration, batches)]
        self._teacher, self._taught = teacher, [outputs_of(teacher, batch) for batch in self._batches]

    def __call__(self, model: Model) -> float:
        return sum(self._by_batch(model))

    def typical(self, model: Model) -> float:
        """For one picture, unmoved by a few that go far wrong."""
        return float(np.median(self._by_batch(model))) / len(self._batches[0])

    def _by_batch(self, model: Model) -> list[float]:
        pairs = zip(self._batches, self._taught, strict=True)
        loss = self._teacher.task.distillation_loss
        return [float(loss(self._teacher, outputs_of(model, batch), taught)) for batch, taught in pairs]


def held_out(calibration: CalibrationData, batches: int = BATCHES) -> list[list[Example]]:
    """Batches of examples that no statistics are taken on and no step has seen. They are the same every time."""
    how, rng = calibration.recipe.augmentation, np.random.default_rng([calibration.recipe.seed, _STREAM])
    count = min(max(_BATCH_PIXELS // math.prod(how.canvas or calibration.framing.size), 2), _MOST_IN_BATCH)
    return [[calibration.mosaics.example(how, rng) for _ in range(count)] for _ in range(batches)]


def outputs_of(model: Model, pixels: np.ndarray) -> list:
    values = forward(model, pixels)
    return [values[name] for name in model.outputs]
