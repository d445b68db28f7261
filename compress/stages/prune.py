"""Makes the smallest weights zero, gradually."""

from functools import partial

from compress.budget.context import Context
from compress.graph.model import Model
from compress.methods.magnitude_pruning import pruned_kernel
from compress.stages.plan import Plan


def apply(model: Model, plan: Plan, context: Context) -> Model:
    kernel = partial(pruned_kernel, sparsity=plan.settings.sparsity)
    return context.tuner.fine_tune(context.calibration.equalised(model), 0.25, kernel)
