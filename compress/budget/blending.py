"""Keeping as much of a short spell of training as does good. A fresh optimizer's first steps are mostly noise."""

import math
from dataclasses import replace

import numpy as np

from compress.budget.context import Context
from compress.budget.distance import BATCHES, held_out, outputs_of
from compress.graph.model import Model


def best_blend(start: Model, end: Model, context: Context) -> Model:
    """The point between them with the least training loss on other examples, going by a parabola through three."""
    recipe, teacher = context.tuner.recipe.for_trained(), context.tuner.teacher
    objective, losses = start.task.objective(start, recipe), np.zeros(3)
    for examples in held_out(context.calibration, context.search.drop_in_batches if context.drop_in else BATCHES):
        pixels = np.stack([example.pixels for example in examples])
        targets = [np.stack(parts) for parts in zip(*map(objective.targets, examples), strict=True)]
        taught = outputs_of(teacher, pixels) if teacher else None
        models = (start, between(start, end, 0.5), end)
        losses += [float(objective.loss(outputs_of(model, pixels), targets, taught)[0]) for model in models]
    if not math.isfinite(losses.sum()):
        return start
    shares = np.linspace(0, 1, 11)
    return between(start, end, shares[np.polyval(np.polyfit([0, 0.5, 1], losses, 2), shares).argmin()])


def between(start: Model, end: Model, share: float) -> Model:
    """Weights that are the same in both stay exactly so."""
    kernels, biases = (
        {name: before[name] + np.float32(share) * (after[name] - before[name]) for name in after}
        for before, after in ((start.kernels, end.kernels), (start.biases, end.biases))
    )
    return replace(end, kernels=kernels, biases=biases)
