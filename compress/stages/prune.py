"""Makes weights zero: those that the others can best make up for, or gradually the smallest."""

from functools import partial

from compress.budget.context import Context
from compress.budget.pruning import prune
from compress.graph.model import Model
from compress.methods.magnitude_pruning import pruned_kernel
from compress.stages.plan import Plan

_MAGNITUDE_SPARSITY = 0.5


def apply(model: Model, plan: Plan, context: Context) -> Model:
    settings = plan.settings
    if settings.second_order:
        return prune(model, context, settings.sparsity, settings.final_rounding == "priced")
    kernel = partial(pruned_kernel, sparsity=_MAGNITUDE_SPARSITY if settings.sparsity is None else settings.sparsity)
    return context.tuner.fine_tune(context.calibration.equalised(model), 0.25, kernel)
