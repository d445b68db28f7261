"""What the outputs of another tool's model mean. The model is its body, and the task holds the rest of its file.

Each kind says how to weigh its tail's ends, so that a squared change of the result is a loss. That one declaration
gives the Fisher information, the distillation loss and the outputs' ranges.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from compress.graph.model import Model
from compress.lite.heads.yolo import YoloOutputs
from compress.lite.splice import spliced
from compress.tasks.task import Task, Tensors

if TYPE_CHECKING:
    from compress.reports.detections import Pictures


class DropIn(Task, frozen=True, kw_only=True):
    """Outputs of no known meaning. All of them count alike, each against its own spread."""

    shell: bytes  # the file less its body
    joints: tuple[str, ...]  # the model's output for each of the shell's inputs
    kept: tuple[int, ...] = ()  # the classes that it still tells of, if not all
    float_activations: bool = False  # only its kernels are int8

    BIAS_STEP = 1 / 16  # A bias errs alike at every position, and through a deep network that adds up.

    def check(self, model: Model) -> None:
        if self.shell[4:8] != b"TFL3" or not {*model.outputs, ""}.issuperset(self.joints):
            raise ValueError('"shell" must be a .tflite file, and "joints" must name outputs')

    @property
    def rounds_activations(self) -> bool:
        return not self.float_activations

    def scores(self, ends: Tensors, xp: Any) -> Any:
        """[batch, ..., classes], from 0 to 1, or None if it tells of no classes."""
        return None

    def weighed(self, ends: Tensors, guide: Tensors) -> Tensors:
        """`ends` in units of the root of a loss. The `guide` ends decide what matters, and take no gradient."""
        from compress.tasks.outside import terms

        return list(map(terms.against_spread, ends, guide, strict=True))

    def fisher_terms(self, model: Model, outputs: Tensors) -> Tensors:
        from compress.tasks.outside import terms

        return terms.weighed(model, outputs, outputs)

    def distillation_loss(self, model: Model, outputs: Tensors, taught: Tensors) -> Any:
        from compress.tasks.outside import terms

        ours, theirs = (terms.weighed(model, each, taught) for each in (outputs, taught))
        return super().distillation_loss(model, ours, theirs)

    def output_ranges(self, model: Model, outputs: Sequence[Tensors]) -> dict[str, tuple[float, float]]:
        from compress.tasks.outside import terms

        return terms.joint_ranges(model, outputs)

    def export(self, model: Model, with_postprocess: bool) -> bytes:
        in_floats = self.float_activations and model.scales
        return spliced(self.shell, self.joints, replace(model, ranges={}) if in_floats else model)

    def layer_names(self, model: Model) -> list[str]:
        return []

    def score(self, file: bytes, pictures: Pictures) -> float:
        from compress.reports.agreement import score_of

        return score_of(self, file, pictures)


class Classifier(DropIn, frozen=True, kw_only=True):
    """One output, with a value for each class."""

    logits: bool  # False if they are probabilities

    def scores(self, ends: Tensors, xp: Any) -> Any:
        values = xp.reshape(ends[0], (ends[0].shape[0], -1))
        if not self.logits:
            return values
        odds = xp.exp(values - xp.max(values, -1, keepdims=True))
        return odds / xp.sum(odds, -1, keepdims=True)

    def weighed(self, ends: Tensors, guide: Tensors) -> Tensors:
        from compress.tasks.outside import terms

        return [terms.of_classes(self.scores(ends, terms.xp))]


class Anchored(DropIn, frozen=True, kw_only=True):
    """Two ends, each [batch, anchors, ...]: scores, and values such as a box's offsets that count where those do."""

    scores_at: int  # which of the two
    logits: bool = False
    background: int = 0  # how many of the first scores are no class's
    units: tuple[float, ...] = ()  # of each value: how far it changes as a box moves by its own size, if that is known

    def scores(self, ends: Tensors, xp: Any) -> Any:
        scores = ends[self.scores_at][..., self.background :]
        return 0.5 + 0.5 * xp.tanh(scores / 2) if self.logits else scores

    def values(self, ends: Tensors) -> Any:
        return ends[1 - self.scores_at]

    def weighed(self, ends: Tensors, guide: Tensors) -> Tensors:
        from compress.tasks.outside import terms

        objectness = self.scores(guide, terms.xp)
        units = np.array(self.units, np.float32) if self.units else terms.typical_size(self.values(guide), objectness)
        return terms.of_detections(self.scores(ends, terms.xp), self.values(ends) / units, objectness)


class Yolo(DropIn, frozen=True, kw_only=True):
    head: YoloOutputs

    def scores(self, ends: Tensors, xp: Any) -> Any:
        return self.head.decode(ends, xp)[1]

    def weighed(self, ends: Tensors, guide: Tensors) -> Tensors:
        from compress.tasks.outside import terms

        (boxes, scores), (guides, objectness) = (self.head.decode(each, terms.xp) for each in (ends, guide))
        return terms.of_detections(scores, boxes / terms.sides(guides), objectness)


def drop_in_of(model: Model) -> DropIn:
    assert isinstance(model.task, DropIn)
    return model.task
