"""Makes each kernel's weights share a few values."""

from compress.budget.context import Context
from compress.budget.quantizing import rate_distortion
from compress.graph.model import Model
from compress.methods.even_clusters import evenly_clustered
from compress.stages.plan import Plan
from compress.training.kernels import SharedKernel


def apply(model: Model, plan: Plan, context: Context) -> Model:
    count = plan.settings.clusters
    if plan.settings.second_order:
        count = min(count, 2**context.budget.bits) if "quantize" in plan.settings.stages else count
        return rate_distortion(model, context, context.tuner.trains, count)
    model = context.calibration.equalised(model)
    kernels = {layer.name: evenly_clustered(layer, model.kernels[layer.name], count) for layer in model.layers}
    return context.tuner.fine_tune(model.with_weights(kernels), 0.03, SharedKernel)
