"""Rounds the weights to at most 2^bits levels a kernel, as coarsely as the budgets need or allow."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from compress.budget.context import Context
from compress.budget.search import least_to_fit, most_within
from compress.budget.targets import Targets
from compress.graph.channels import sparsest_last
from compress.graph.model import Model
from compress.lite.writing import shares_values
from compress.methods.calibrate import calibrated
from compress.methods.nearest import RoundedKernel, nearest_levels
from compress.methods.rounding import Rounding
from compress.training.fine_tuner import Part
from compress.training.store import CurvePoint

_TOP_LAMBDA = 0.1  # It leaves nearly all zeros.
_LADDER = 2.5  # from one λ on the curve to the next
_PLAY = 3.0  # how far the λ of the last weights to be rounded may stray from the rest's
_START_BITS = 3.5  # a weight, where the search for a drop begins
_MOST_POINTS, _CORRECTIONS = 9, 3


def quantize(model: Model, context: Context) -> Model:
    shared = sum(kernel.size for kernel in model.kernels.values() if shares_values(kernel)) > model.parameters / 2
    if shared or context.budget.rounding == "nearest":
        rounded = _nearest(model, context, shared)
        # A size budget outranks clusters, and the training time has been spent.
        return rounded if context.fits(rounded) else _rate_distortion(rounded.in_float(), context, trains=False)
    return _rate_distortion(model, context, context.tuner.trains)


def _nearest(model: Model, context: Context, shared: bool) -> Model:
    calibration = context.calibration
    model = model if shared else calibration.equalised(model)
    levels = {name: nearest_levels(kernel, context.budget.bits) for name, kernel in model.kernels.items()}
    scales = {name: tuple(each.scale.tolist()) for name, each in levels.items()}
    model = replace(calibrated(model, calibration.pictures(), calibration.settings), scales=scales)
    kernel = partial(RoundedKernel, levels=levels, shared=shared)
    return context.tuner.fine_tune(model, 0.1 if shared else 0.3, kernel, through_rounding=True)


def _rate_distortion(model: Model, context: Context, trains: bool) -> Model:
    budget, targets, calibration, size_of = (
        context.budget,
        Targets(context),
        context.calibration,
        context.evaluator.size,
    )
    model = calibration.equalised(model)
    rounding = Rounding(model, calibration.examples(), calibration.pictures(), budget.bits, calibration.settings)
    corrected, size_at = cache(rounding.corrected), cache(lambda lambda_: size_of(rounding.at(lambda_)))

    def lambda_for(size: float, start: float = 2e-6) -> float:
        return least_to_fit(size_at, round(size), start, rounding.least_lambda, _TOP_LAMBDA)

    lambda_ = needed = lambda_for(budget.max_size) if budget.max_size else rounding.least_lambda
    if targets.drop is None:
        _curve(rounding.at, needed, targets, context)  # for the report alone
    else:
        centre = max(needed, lambda_for(model.parameters * _START_BITS / 8))
        drops = _curve(lambda each: corrected(each)(each), centre, targets, context)
        lambda_ = max(needed, most_within(drops, targets.drop))
    if trains:
        size = budget.max_size if lambda_ == needed and budget.max_size else size_at(lambda_)
        return _trained(rounding, lambda_, size, context)
    if budget.max_size is None or (lambda_ > needed and context.fits(corrected(lambda_)(lambda_))):
        return corrected(lambda_)(lambda_)

    # Correcting moves the size. The last layers take up the difference, and if they cannot, every layer's λ moves.
    for _ in range(_CORRECTIONS):
        at = corrected(lambda_)
        size = size_of(fitted := at(_fitting(at, budget.max_size, lambda_, _PLAY, context)))
        if size <= budget.max_size and (size >= 0.97 * budget.max_size or lambda_ == rounding.least_lambda):
            return fitted
        lambda_ = lambda_for(budget.max_size * size_at(lambda_) / size_of(at(lambda_)), lambda_)
    return rounding.at(needed)


def _trained(rounding: Rounding, lambda_: float, size: int, context: Context) -> Model:
    """Rounds a share of every layer, trains the rest to make up for it, and so on (after Zhou et al. 2017).

    The scales stay those of `lambda_`. Before each share, λ is set anew so as to end at `size`.
    """
    shares = (0.0, *context.search.rounding_shares)

    def settled(model: Model, done: float, share: float, play: float = _PLAY) -> Model:
        finished = partial(rounding.finished, model, done=done)
        return rounding.settled(model, _fitting(finished, size, lambda_, play / (1 - done), context), done, share)

    def part(model: Model, number: int) -> Model:
        done, share = shares[number : number + 2]
        rate, frozen = context.search.rounding_rate, rounding.frozen(share)
        return context.tuner.fine_tune(settled(model, done, share), rate, frozen, Part(number, len(shares) - 1))

    model = rounding.begun(lambda_)
    for number in range(len(shares) - 1):
        model = context.store.once(f"part{number}", partial(part, model, number))
    # If the last share cannot take up what training has added, more and more of the trained weights are rounded again.
    for done in reversed(shares):
        if context.fits(result := sparsest_last(settled(model, done, 1.0, _PLAY if done else _TOP_LAMBDA / lambda_))):
            break
    return result


def _fitting(at: Callable[[float], Model], size: int, lambda_: float, play: float, context: Context) -> float:
    """The least λ, within a factor of `play` of the given one, at which the file fits `size`."""
    return least_to_fit(lambda tried: context.evaluator.size(at(tried)), size, lambda_, lambda_ / play, lambda_ * play)


def _curve(rounded: Callable[[float], Model], centre: float, targets: Targets, context: Context) -> dict[float, float]:
    """The drop at each λ on a ladder around `centre`, until it has been seen on both sides of what is allowed."""
    points: dict[float, CurvePoint] = {}
    pending = [centre / _LADDER, centre, centre * _LADDER]
    while pending and len(points) < _MOST_POINTS:
        model = rounded(lambda_ := pending.pop())
        points[lambda_] = CurvePoint(context.evaluator.size(model), targets.drop_of(model))
        if not pending and targets.drop is not None:
            (least, finest), (_, next_finest), *_, (most, coarsest) = sorted(points.items())
            if coarsest.drop < 2 * targets.drop + 0.5 and most < _TOP_LAMBDA:
                pending.append(most * _LADDER)
            elif finest.drop > targets.drop and finest.download_bytes > 1.02 * next_finest.download_bytes:
                pending.append(least / _LADDER)
    context.store.record.curve = sorted(points.values())
    return {lambda_: point.drop for lambda_, point in points.items()}
