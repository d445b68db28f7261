"""Taking classes out of another tool's model. Its outputs keep their shapes, and those classes never score."""

from collections.abc import Sequence
from dataclasses import replace

import msgspec
import numpy as np

from compress.errors import InputError
from compress.graph.model import Model
from compress.system.framework import tf
from compress.tasks.outside.task import drop_in_of
from compress.tasks.outside.terms import ends_of, xp

_SILENT = -16.0  # a logit


def with_only(model: Model, classes: Sequence[int]) -> Model:
    """A channel of a last layer that raises other classes' scores, and none of these, loses its weights."""
    task = drop_in_of(model)
    with tf.GradientTape(persistent=True) as tape:
        tape.watch(outputs := [tf.zeros((2, *model.shapes[name][1:])) for name in model.outputs])
        scores = task.scores(ends_of(model, outputs), xp)
        wanted = np.isin(np.arange(scores.shape[-1]), classes).astype(np.float32)
        totals = [tf.reduce_sum(scores * mask) for mask in (wanted, 1 - wanted)]
    raising = (tape.gradient(total, outputs, unconnected_gradients="zero") for total in totals)
    kernels, biases = {}, {}
    for name, *slopes in zip(model.outputs, *raising, strict=True):
        kept, others = (np.reshape(slope, (-1, slope.shape[-1])).max(0) > 0 for slope in slopes)
        if name in model.kernels and (silent := others & ~kept).any():
            kernels[name] = np.where(silent, 0, model.kernels[name])
            biases[name] = np.where(silent, _SILENT, model.biases[name])
    if not kernels and not wanted.all():
        raise InputError("--classes: no layer of the model gives each class a score of its own. Leave it out.")
    return replace(model.with_weights(kernels, biases), task=msgspec.structs.replace(task, kept=tuple(classes)))
