"""Rounds after the first dwell on what the model so far gets wrong."""

from dataclasses import replace

from compress.budget.context import Context
from compress.graph.model import Model
from compress.lite.export import export
from compress.reports.rows import ModelFile
from compress.stages.plan import Plan
from compress.training.hard_examples import hard_examples_in


def with_hard_examples(model: Model, plan: Plan, context: Context) -> Context:
    """One that trains where `model` goes wrong on the training pictures, with examples of this round's own."""
    if plan.train.original:  # Distillation goes by no labels.
        return context
    file = export(context.calibration.in_int8(context.calibration.equalised(model)))
    (found,) = plan.train.found_by([ModelFile("model", "the model", file)])
    recipe = replace(context.tuner.recipe, seed=context.tuner.recipe.seed + context.round)
    hard = hard_examples_in(plan.data, plan.train.samples, found)
    return replace(context, tuner=replace(context.tuner, hard_examples=hard, recipe=recipe))
