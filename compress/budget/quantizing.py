"""Rounds the weights to at most 2^bits levels a kernel, as coarsely as the budgets need or allow."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from compress.budget.blending import best_blend
from compress.budget.context import Context
from compress.budget.distance import Distance
from compress.budget.distilling import partly_rounded
from compress.budget.search import Span
from compress.budget.sizing import Sizer
from compress.budget.targets import Targets
from compress.graph.channels import sparsest_last
from compress.graph.model import Model
from compress.lite.writing import shares_values
from compress.methods.calibrate import calibrated
from compress.methods.nearest import Levels, RoundedKernel, nearest_levels, value_count
from compress.methods.rounding import Rounding
from compress.training.fine_tuner import Part

USUAL_LAMBDA, TOP_LAMBDA = 5e-6, 0.1  # The top one leaves nearly all zeros.
_PLAY = 4.0  # how far the λ of the last weights to be rounded may stray from the rest's
_START_BITS = 3.0  # a weight, where the search for a drop begins
_CORRECTIONS = 3


def quantize(model: Model, context: Context) -> Model:
    if _on_levels(model, context.budget.bits) and context.fits(model):
        levels = {name: Levels.of(8, scales) for name, scales in model.scales.items()}
        kernel = partial(RoundedKernel, levels=levels, shared=True)
        trained = context.tuner.fine_tune(model, 0.1, kernel, through_rounding=True)
        return trained if _on_levels(trained, context.budget.bits) and context.fits(trained) else model
    shared = sum(kernel.size for kernel in model.kernels.values() if shares_values(kernel)) > model.parameters / 2
    if shared or context.budget.rounding == "nearest":
        rounded = _nearest(model, context, shared)
        # A size budget outranks clusters, and the training time has been spent.
        return rounded if context.fits(rounded) else rate_distortion(rounded.in_float(), context, trains=False)
    return rate_distortion(model, context, context.tuner.trains)


def _on_levels(model: Model, bits: int) -> bool:
    """Whether it has been rounded already, as second-order clustering leaves it."""
    counts = (value_count(np.round(model.kernels[name] / scales)) for name, scales in model.scales.items())
    return bool(model.scales) and max(counts) <= 2**bits


def _nearest(model: Model, context: Context, shared: bool) -> Model:
    calibration = context.calibration
    model = model if shared else calibration.equalised(model)
    levels = {name: nearest_levels(kernel, context.budget.bits) for name, kernel in model.kernels.items()}
    scales = {name: tuple(each.scale.tolist()) for name, each in levels.items()}
    model = replace(calibrated(model, calibration.pictures(), calibration.settings), scales=scales)
    kernel = partial(RoundedKernel, levels=levels, shared=shared)
    return context.tuner.fine_tune(model, 0.1 if shared else 0.3, kernel, through_rounding=True)


def rate_distortion(model: Model, context: Context, trains: bool, clusters: int | None = None) -> Model:
    """On even levels, or on so many `clusters`."""
    budget, calibration = context.budget, context.calibration
    targets, sizer, model = Targets(context), Sizer(context.evaluator), calibration.equalised(model)
    rounding = Rounding(
        model, calibration.examples_for(model), calibration.pictures(), budget.bits, calibration.settings, clusters
    )
    at, span = lru_cache(3)(rounding.at), Span(USUAL_LAMBDA, rounding.least_lambda, TOP_LAMBDA)
    lambda_ = needed = sizer.safely(at, budget.max_size, span) if budget.max_size else span.low
    if targets.drop is None:
        for factor in context.search.curve_factors:
            targets.tried(at(needed * factor))
    else:
        start = max(needed, sizer.roughly(at, model.parameters * _START_BITS / 8, span))
        lambda_ = max(needed, targets.most_within(at, at(span.low), span._replace(start=start)))
    context.store.record.curve = targets.curve

    size = budget.max_size if lambda_ == needed else None

    def untrained() -> Model:
        if size is None and context.fits(free := rounding.corrected(lambda_)(lambda_)):
            return free
        assert budget.max_size
        return _corrected(rounding, budget.max_size, span._replace(start=lambda_), sizer)

    if not trains:
        return untrained()
    if not context.drop_in:
        return _trained(rounding, lambda_, size, sizer, context)
    trained = _finished(rounding, *partly_rounded(rounding, lambda_, context), lambda_, size, sizer, context)
    distance = Distance(context.full, calibration, context.search.drop_in_batches)
    return min(trained, untrained(), key=lambda each: (not context.fits(each), distance(each)))


def _corrected(rounding: Rounding, most: int, span: Span, sizer: Sizer) -> Model:
    """Correcting moves the size. The last layers take up the difference, and if they cannot, every layer's λ moves."""
    for _ in range(_CORRECTIONS):
        at = rounding.corrected(span.start)
        fitted, size = sizer.closely(at, most, _around(span.start, _PLAY))
        if size <= most and (size >= 0.97 * most or span.start == span.low):
            return fitted
        if size > most and span.start == span.high:
            break
        moved = sizer.estimate(at(span.start)) / sizer.estimate(rounding.at(span.start))
        span = span._replace(start=sizer.roughly(rounding.at, most / moved, span))
    return sizer.closely(rounding.at, most, span)[0]


def _finished(
    rounding: Rounding, model: Model, done: list[str], lambda_: float, size: int | None, sizer: Sizer, context: Context
) -> Model:
    """With the layers that are not `done` corrected and rounded, at a λ of their own if there is a `size` to end at."""
    if size:
        lambda_ = sizer.safely(partial(rounding.roughly_finished, model, done), size, _around(lambda_, _PLAY))
    at = rounding.finished(model, done, lambda_)
    if size is None and context.fits(free := at(lambda_)):
        return free
    assert context.budget.max_size
    return sizer.closely(at, context.budget.max_size, _around(lambda_, _PLAY))[0]


def _trained(rounding: Rounding, lambda_: float, size: int | None, sizer: Sizer, context: Context) -> Model:
    """Rounds a share of every layer, trains the rest to make up for it, and so on (after Zhou et al. 2017).

    The scales stay those of `lambda_`. If there is a `size`, λ is set anew before each share so as to end at it.
    """
    shares = (0.0, *context.search.rounding_shares)

    def finished(model: Model, done: float) -> Callable[[float], Model]:
        return lambda own: sparsest_last(rounding.settled(model, lambda_, own, done))

    def part(model: Model, number: int) -> Model:
        done, share = shares[number : number + 2]
        own = sizer.safely(finished(model, done), size, _around(lambda_, _PLAY / (1 - done))) if size else lambda_
        settled, frozen = rounding.settled(model, lambda_, own, done, share), rounding.frozen(share)
        trained = context.tuner.fine_tune(settled, context.search.rounding_rate, frozen, Part(number, len(shares) - 1))
        course = context.store.record.training
        is_short = course is not None and course.steps < (number + 1) * context.search.trusted_steps
        return best_blend(settled, trained, context) if is_short else trained

    model = rounding.begun(lambda_)
    for number in range(len(shares) - 1):
        model = context.store.once(f"part{number}", partial(part, model, number))
    if size is None and context.fits(free := finished(model, shares[-1])(lambda_)):
        return free
    assert context.budget.max_size
    # If the last share cannot take up what training has added, more and more of the trained weights are rounded again.
    for done in reversed(shares):
        span = _around(lambda_, _PLAY / (1 - done) if done else max(TOP_LAMBDA / lambda_, _PLAY))
        result, reached = sizer.closely(finished(model, done), context.budget.max_size, span)
        if reached <= context.budget.max_size:
            break
    return result


def _around(lambda_: float, play: float) -> Span:
    return Span(lambda_, lambda_ / play, lambda_ * play)
