"""Rounds the weights to at most 2^bits levels a kernel, as coarsely as the budgets need or allow."""

from compress.budget.context import Context
from compress.budget.quantizing import quantize
from compress.graph.model import Model
from compress.stages.plan import Plan
from compress.stages.rounds import with_hard_examples


def apply(model: Model, plan: Plan, context: Context) -> Model:
    after_rounds = "slim" in plan.settings.stages and len(plan.settings.lengths("slim")) > 1
    return quantize(
        model, with_hard_examples(model, plan, context) if after_rounds and context.tuner.trains else context
    )
