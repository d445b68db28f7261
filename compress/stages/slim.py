"""Removes whole channels, and for a budget of time maybe pixels too. Each round after the first only trains."""

from functools import partial

from compress.budget.context import Context
from compress.budget.resolution import with_best_input
from compress.budget.slimming import slim
from compress.graph.model import Model
from compress.stages.plan import Plan
from compress.stages.rounds import with_hard_examples
from compress.stages.runner import context_of


def apply(model: Model, plan: Plan, context: Context) -> Model:
    if context.round:
        return with_hard_examples(model, plan, context).tuner.fine_tune(model, context.search.slim_rate)
    rounding = plan.settings.final_rounding
    if sizes := plan.other_inputs(model):
        model = context.store.once("resized", partial(with_best_input, model, sizes, context, rounding))
        context = context_of("slim", plan.for_input(model), context.full, context.tuner.length, context.store)
    return slim(model, context, rounding)
