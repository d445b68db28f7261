"""Removes whole channels. Each round after the first only trains."""

from compress.budget.context import Context
from compress.budget.slimming import slim
from compress.graph.model import Model
from compress.stages.plan import Plan
from compress.stages.rounds import with_hard_examples


def apply(model: Model, plan: Plan, context: Context) -> Model:
    if not context.round:
        return slim(model, context, plan.settings.final_rounding)
    return with_hard_examples(model, plan, context).tuner.fine_tune(model, context.search.slim_rate)
