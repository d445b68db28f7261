"""How far a model's outputs are from another's. It tells apart differences that a score's noise hides."""

import math

import numpy as np

from compress.budget.calibration import CalibrationData
from compress.graph.forward import forward
from compress.graph.model import Model

_PIXELS, _BATCHES, _MOST_IN_BATCH = 2_400_000, 4, 16


class Distance:
    """The distillation loss against `teacher`, in floats, on examples that no statistics are taken on."""

    def __init__(self, teacher: Model, calibration: CalibrationData) -> None:
        pixels = math.prod(calibration.recipe.augmentation.canvas or teacher.input_size)
        count = min(max(_PIXELS // (pixels * _BATCHES), 2), _MOST_IN_BATCH)
        self._batches = np.split(calibration.examples(count * _BATCHES, draw=1), _BATCHES)
        self._teacher, self._taught = teacher, [_outputs(teacher, batch) for batch in self._batches]

    def __call__(self, model: Model) -> float:
        pairs = zip(self._batches, self._taught, strict=True)
        loss = self._teacher.task.distillation_loss
        return sum(float(loss(self._teacher, _outputs(model, batch), taught)) for batch, taught in pairs)


def _outputs(model: Model, pixels: np.ndarray) -> list:
    values = forward(model, pixels)
    return [values[name] for name in model.outputs]
