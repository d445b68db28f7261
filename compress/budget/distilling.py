"""Training another tool's model toward its original, which was trained for days on far more than these pictures.

A picture tells a step only a few dozen numbers, and a layer's refit thousands. So minutes of training cannot stand in
for the refit, and at the usual rate they add more noise than they remove.
"""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from compress.budget.blending import best_blend
from compress.budget.context import Context
from compress.budget.distance import Distance
from compress.graph.model import Model
from compress.graph.tied import tied_names
from compress.methods.rounding import Rounding
from compress.methods.statistics import LayerStatistics
from compress.training.kernels import PartlyFrozenKernel
from compress.training.recipe import Recipe
from compress.training.standardising import PICTURES, standards

_EXAMPLES = 32  # are enough for the sensitivity of a whole layer


def recovered(model: Model, context: Context) -> Model:
    """After it has lost channels or weights. Zeros stay zero, and shared kernels shared."""
    if not context.tuner.trains:
        return model
    calibration = context.calibration
    sensitivity = LayerStatistics(model, calibration.examples(_EXAMPLES), calibration.settings).sensitivity
    loss = Distance(context.full, calibration, context.search.drop_in_batches).typical(model)
    free = {name: sensitivity[name] for name in sorted(sensitivity.keys() - tied_names(model))}
    return _trained(model, free, loss / model.parameters, context)


def partly_rounded(rounding: Rounding, lambda_: float, context: Context) -> tuple[Model, list[str]]:
    """With its large layers corrected and rounded, and then the small ones trained. The list names the large ones."""
    large = rounding.largest_layers(1 - context.search.distilled_share)
    start = context.store.once("refitted", lambda: rounding.partly_corrected(large, lambda_))
    small = {name: each for name, each in rounding.sensitivity.items() if name not in large}

    def trained() -> Model:
        # Rounding loses about λ a weight.
        return replace(_trained(start.in_float(), small, lambda_, context), scales=start.scales, ranges=start.ranges)

    return context.store.once("distilled", trained), large


def _trained(model: Model, sensitivity: Mapping[str, np.ndarray], loss_a_weight: float, context: Context) -> Model:
    """Only the layers that have a `sensitivity`, and only as far as that does good.

    Their rates make a random step cost each weight the same, in proportion to the loss that there is to win back.
    """
    allowed = context.search.step_noise * loss_a_weight / sum(model.kernels[name].size for name in sensitivity)
    found, multipliers = standards(model, context.calibration.examples(PICTURES)), dict.fromkeys(model.kernels, 0.0)
    for name, each in sensitivity.items():
        loss = float(each @ found[name].deviation ** 2) / 2  # of a change as large as the outputs' deviation
        multipliers[name] = min(math.sqrt(allowed * model.kernels[name].size / loss) / Recipe.rate, 1.0)
    if not any(multipliers.values()):
        return model
    return best_blend(model, context.tuner.fine_tune(model, 1.0, PartlyFrozenKernel, multipliers=multipliers), context)
