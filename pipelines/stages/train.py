"""Trains the float model. Each round after the first dwells on what the model so far gets wrong."""

from dataclasses import replace
from functools import partial

from compress.models.detector import Detector
from compress.training.recipe import Recipe
from pipelines.run.bench import RunBench

_END_SHARE = 0.6
_PICTURES_TO_CHOOSE = 1000


def apply(detector: Detector, bench: RunBench) -> Detector:
    flags, head = bench.plan.flags, detector.graph[-1].name
    frozen = flags.frozen if flags.frozen is not None else int(bool(bench.plan.pretrained))
    # ImageNet's activations run into the thousands. A new head is made for activations of about one.
    balanced = bench.balanced(detector)
    paces = dict.fromkeys(bench.plan.pretrained, flags.backbone_rate)
    bench = bench.focused(detector) if bench.round else bench
    recipe = replace(bench.recipe, frozen=min(frozen, len(detector.kernels) - 1))
    if bench.round:
        end = bench.train(balanced, _later(recipe.for_trained()), paces=paces)
        return max(end, _blend(balanced, end), key=partial(bench.int8_map, pictures=_PICTURES_TO_CHOOSE))
    start = balanced.with_weights({head: detector.kernels[head]}) if bench.plan.new_head else balanced
    return bench.train(start, recipe, paces=paces)


def _later(recipe: Recipe) -> Recipe:
    """By now noise in the gradient is what holds the model back, and false alarms stand in for most background."""
    pictures = replace(recipe.augmentation, background=recipe.augmentation.background / 2)
    return replace(recipe, batch=2 * recipe.batch, rate=recipe.rate / 2, augmentation=pictures)


def _blend(start: Detector, end: Detector) -> Detector:
    """Once more steps only fit the training pictures closer, a point between beats both (Wortsman et al. 2022)."""
    kernels, biases = (
        {name: before[name] + _END_SHARE * (after[name] - before[name]) for name in after}
        for before, after in ((start.kernels, end.kernels), (start.biases, end.biases))
    )
    return end.with_weights(kernels, biases)
