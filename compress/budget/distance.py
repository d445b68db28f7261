"""How far a model's outputs are from another's. It tells apart differences that a score's noise hides."""

import math

import numpy as np

from compress.budget.calibration import CalibrationData
from compress.data.mosaic import Example
from compress.graph.forward import forward
from compress.graph.model import Model

_PIXELS, _BATCHES, _MOST_IN_BATCH = 2_400_000, 4, 16
_STREAM = 2**31  # past any step's number


class Distance:
    """The distillation loss against `teacher`, in floats."""

    def __init__(self, teacher: Model, calibration: CalibrationData) -> None:
        self._batches = [np.stack([example.pixels for example in batch]) for batch in held_out(calibration)]
        self._teacher, self._taught = teacher, [outputs_of(teacher, batch) for batch in self._batches]

    def __call__(self, model: Model) -> float:
        pairs = zip(self._batches, self._taught, strict=True)
        loss = self._teacher.task.distillation_loss
        return sum(float(loss(self._teacher, outputs_of(model, batch), taught)) for batch, taught in pairs)


def held_out(calibration: CalibrationData) -> list[list[Example]]:
    """Batches of examples that no statistics are taken on and no step has seen. They are the same every time."""
    how, rng = calibration.recipe.augmentation, np.random.default_rng([calibration.recipe.seed, _STREAM])
    count = min(max(_PIXELS // (math.prod(how.canvas or calibration.framing.size) * _BATCHES), 2), _MOST_IN_BATCH)
    return [[calibration.mosaics.example(how, rng) for _ in range(count)] for _ in range(_BATCHES)]


def outputs_of(model: Model, pixels: np.ndarray) -> list:
    values = forward(model, pixels)
    return [values[name] for name in model.outputs]
