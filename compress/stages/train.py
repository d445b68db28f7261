"""Trains the float model."""

import math
from dataclasses import replace

from compress.budget.blending import between
from compress.budget.context import Context
from compress.graph.model import Model
from compress.models.architectures import ARCHITECTURES, is_standardised
from compress.stages import LATER_BATCH
from compress.stages.plan import Plan
from compress.stages.rounds import with_hard_examples
from compress.training.hints import with_hints
from compress.training.recipe import Recipe
from compress.training.standardising import PICTURES, initialised

END_SHARE = 0.6
PICTURES_TO_CHOOSE = 1000
HOLD = 0.2  # The first steps also decode the pictures, so they alone would make a round seem slower than it is.
FADE_PASSES = 0.25  # over the training pictures


def apply(model: Model, plan: Plan, context: Context) -> Model:
    settings, (_, new_head, pretrained) = plan.settings, plan.start
    kind = ARCHITECTURES.get(model.architecture)
    frozen = settings.frozen if settings.frozen is not None else (kind.frozen if kind else 1) * bool(pretrained)
    # ImageNet's activations run into the thousands. A new head is made for activations of about one.
    start = model if is_standardised(model) else context.calibration.equalised(model)
    multipliers = dict.fromkeys(pretrained, settings.backbone_rate)
    tuner = (with_hard_examples(model, plan, context) if context.round else context).tuner
    recipe = replace(tuner.recipe, frozen=min(frozen, len(model.layers) - len(model.outputs)))
    recipe = _later(recipe.for_trained()) if context.round else recipe
    recipe = _fading(recipe, plan) if is_standardised(model) else recipe

    def trained(student: Model, recipe: Recipe) -> Model:
        if teacher := plan.teacher:
            student, teacher = with_hints(student, teacher, tuner.examples(PICTURES))
        return tuner.train(student, recipe, multipliers=multipliers, teacher=teacher)

    if context.round:
        end = trained(start, recipe)
        return max(end, _blend(start, end), key=lambda each: tuner.score(each, PICTURES_TO_CHOOSE))
    if new_head and is_standardised(model):
        start = initialised(model, tuner.examples(PICTURES), model.kernels.keys() - pretrained)
        return trained(start, recipe.for_new_head())
    if new_head:
        start = start.with_weights({name: model.kernels[name] for name in model.outputs})
    return trained(start, recipe)


def _fading(recipe: Recipe, plan: Plan) -> Recipe:
    """Pictures that it has seen already teach a backbone less and less, and make it forget the rest."""
    a_pass = len(plan.train.samples) * math.prod(plan.start.model.input_size) / math.prod(plan.crop_size) / recipe.batch
    return replace(recipe, hold=HOLD, fade=math.ceil(FADE_PASSES * a_pass))


def _later(recipe: Recipe) -> Recipe:
    """By now noise in the gradient is what holds the model back, and false alarms stand in for most background."""
    pictures = replace(recipe.augmentation, background=recipe.augmentation.background / 2)
    return replace(recipe, batch=LATER_BATCH * recipe.batch, rate=recipe.rate / 2, augmentation=pictures)


def _blend(start: Model, end: Model) -> Model:
    """Once more steps only fit the training pictures closer, a point between beats both (Wortsman et al. 2022)."""
    return between(start, end, END_SHARE)
