"""What the methods need to know of a model's outputs. The defaults are for outputs of no known meaning."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Protocol

import msgspec
import numpy as np

from compress.graph.model import Model

if TYPE_CHECKING:
    from compress.data.mosaic import Example
    from compress.reports.detections import Pictures
    from compress.training.recipe import Recipe

Tensors = Sequence[Any]  # one for each of a model's outputs


class Objective(Protocol):
    """What training minimises."""

    def targets(self, example: Example) -> Sequence[np.ndarray]: ...

    def loss(self, outputs: Tensors, targets: Tensors, taught: Tensors | None) -> tuple[Any, Any]:
        """A sum over the batch, and the count that it is to be divided by. `taught` are a teacher's outputs."""


class Task(msgspec.Struct, frozen=True, tag_field="task", tag=str.lower):
    """It is stored with the model, so its fields are plain data. TensorFlow is imported only by what needs it."""

    BIAS_STEP: ClassVar[float] = 1 / 2  # how coarsely an int8 file may keep a bias, in steps of its output

    def check(self, model: Model) -> None:
        """Raises a ValueError if the model's outputs are not what this describes."""

    @property
    def rounds_activations(self) -> bool:
        """Whether its file computes in int8 once the model has ranges."""
        return True

    def fisher_terms(self, model: Model, outputs: Tensors) -> Tensors:
        """Values whose squared changes add up to what a change of the outputs costs."""
        return outputs

    def distillation_loss(self, model: Model, outputs: Tensors, taught: Tensors) -> Any:
        """How far a batch's outputs are from a teacher's."""
        from compress.system.framework import tf

        return tf.add_n([tf.nn.l2_loss(ours - theirs) for ours, theirs in zip(outputs, taught, strict=True)])

    def objective(self, model: Model, recipe: Recipe) -> Objective:
        return Distillation(model)

    def output_ranges(self, model: Model, outputs: Sequence[Tensors]) -> dict[str, tuple[float, float]]:
        """The int8 ranges that it knows better than calibration does, from the `outputs` for some batches."""
        return {}

    def export(self, model: Model, with_postprocess: bool) -> bytes:
        """The .tflite file. This one takes the normalised picture and gives the outputs, all as floats."""
        from compress.lite.writing import bare_file

        return bare_file(model)

    def layer_names(self, model: Model) -> list[str]:
        """Of the file's layers, in order. The file itself carries none."""
        return [layer.name for layer in model.layers]

    def score(self, file: bytes, pictures: Pictures) -> float:
        """How good the file is on these pictures, in percent."""
        raise NotImplementedError


class Distillation:
    """Learning from a teacher alone."""

    def __init__(self, model: Model) -> None:
        self._model = model

    def targets(self, example: Example) -> Sequence[np.ndarray]:
        return ()

    def loss(self, outputs: Tensors, targets: Tensors, taught: Tensors | None) -> tuple[Any, Any]:
        assert taught is not None
        return self._model.task.distillation_loss(self._model, outputs, taught), float(outputs[0].shape[0])
