"""Makes each kernel's weights share a few values."""

from compress.budget.context import Context
from compress.graph.model import Model
from compress.methods.even_clusters import evenly_clustered
from compress.stages.plan import Plan
from compress.training.kernels import SharedKernel


def apply(model: Model, plan: Plan, context: Context) -> Model:
    model, count = context.calibration.equalised(model), plan.settings.clusters
    kernels = {layer.name: evenly_clustered(layer, model.kernels[layer.name], count) for layer in model.layers}
    return context.tuner.fine_tune(model.with_weights(kernels), 0.03, SharedKernel)
