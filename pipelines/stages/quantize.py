"""Rounds the weights to at most 2^bits levels a kernel, as coarsely as the budgets need or allow."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from compress.lite.inspection import download_bytes
from compress.methods.calibrate import calibrated
from compress.methods.quantize import Levels, RoundedKernel, nearest_levels, value_count
from compress.methods.rescale import rescale, unit_gains
from compress.methods.rounding import Rounding
from compress.models.detector import Detector
from compress.models.losses import distillation_loss
from compress.models.network import Network
from pipelines.aims import Aims
from pipelines.bench import Bench, calibration_pictures
from pipelines.search import least_to_fit, most_within

_PRICES = (1e-10, 1e-1)  # of a bit, in loss: from as fine as the levels allow to nearly all zeros
_LADDER = 2.5  # from one price on the curve to the next
_HEAD_PLAY = 3.0  # how far the head's price may stray from the rest's
_START_BITS = 3.5  # a weight, where the search for a drop begins
_MOST_POINTS, _CORRECTIONS = 9, 3


def apply(detector: Detector, bench: Bench) -> Detector:
    flags = bench.plan.flags
    shared = all(value_count(kernel) <= 256 for kernel in detector.kernels.values())
    if shared or flags.rounding == "nearest":
        rounded = _nearest(detector, bench, shared)
        if _fits(rounded, bench):
            return rounded
        return _priced(rounded.with_weights({}) if shared else detector, bench)  # A size budget outranks clusters.
    rounded = bench.once("untrained", lambda: _priced(detector, bench))
    if not bench.trains:
        return rounded
    levels = {name: Levels.of(flags.bits, step) for name, step in rounded.steps.items()}
    trained = bench.recover(rounded, 0.1, partial(RoundedKernel, levels=levels, shared=False))
    # Priced rounding is already near its best, so training is kept only if it helps.
    return min((each for each in (rounded, trained) if each is rounded or _fits(each, bench)), key=_distance(bench))


def _nearest(detector: Detector, bench: Bench, shared: bool) -> Detector:
    detector = rescale(detector, unit_gains(detector, bench.examples(4)))
    levels = {name: nearest_levels(kernel, bench.plan.flags.bits) for name, kernel in detector.kernels.items()}
    steps = {name: tuple(each.step.tolist()) for name, each in levels.items()}
    detector = replace(calibrated(detector, calibration_pictures(bench.plan)), steps=steps)
    return bench.recover(detector, 0.1 if shared else 0.3, partial(RoundedKernel, levels=levels, shared=shared))


def _priced(detector: Detector, bench: Bench) -> Detector:
    flags, aims = bench.plan.flags, Aims(bench)
    rounding = Rounding(detector, bench.examples(), calibration_pictures(bench.plan), flags.bits)
    corrected = cache(rounding.corrected)

    def price_for(size: int) -> float:
        return least_to_fit(lambda price: _size(rounding.at(price), bench), size, 1e-6, *_PRICES)

    needed = price_for(flags.max_size) if flags.max_size else _PRICES[0]
    centre = needed if aims.drop is None else max(needed, price_for(round(detector.parameters * _START_BITS / 8)))
    drops = _curve(lambda price: corrected(price)(price), centre, aims, bench)
    price = needed if aims.drop is None else max(needed, most_within(drops, aims.drop))
    if flags.max_size is None or (price > needed and _fits(corrected(price)(price), bench)):
        return corrected(price)(price)

    # Correcting moves the size. The head takes up the difference, and if it cannot, every layer's price moves.
    for _ in range(_CORRECTIONS):
        at, play = corrected(price), (price / _HEAD_PLAY, price * _HEAD_PLAY)
        fitted = at(least_to_fit(lambda head_price: _size(at(head_price), bench), flags.max_size, price, *play))  # noqa: B023
        if _fits(fitted, bench) and (_size(fitted, bench) >= 0.97 * flags.max_size or price == _PRICES[0]):
            return fitted
        price = price_for(round(flags.max_size * _size(rounding.at(price), bench) / _size(at(price), bench)))
    return rounding.at(needed)


def _curve(rounded: Callable[[float], Detector], centre: float, aims: Aims, bench: Bench) -> dict[float, float]:
    """The drop at prices on a ladder around `centre`, until it has been seen on both sides of what is allowed."""
    points: dict[float, tuple[int, float]] = {}
    pending = [centre / _LADDER, centre, centre * _LADDER]
    while pending and len(points) < _MOST_POINTS:
        detector = rounded(price := pending.pop())
        points[price] = (_size(detector, bench), aims.drop_of(detector))
        if not pending and aims.drop is not None:
            finest, next_finest, *_, coarsest = sorted(points)
            if points[coarsest][1] < 2 * aims.drop + 0.5 and coarsest < _PRICES[1]:
                pending.append(coarsest * _LADDER)
            elif points[finest][1] > aims.drop and points[finest][0] > 1.02 * points[next_finest][0]:
                pending.append(finest / _LADDER)
    bench.record["curve"] = [{"download_bytes": size, "drop": drop} for size, drop in sorted(points.values())]
    return {price: drop for price, (_, drop) in points.items()}


def _size(detector: Detector, bench: Bench) -> int:
    return download_bytes(bench.file(detector))


def _fits(detector: Detector, bench: Bench) -> bool:
    return _size(detector, bench) <= (bench.plan.flags.max_size or np.inf)


def _distance(bench: Bench) -> Callable[[Detector], float]:
    """How far a detector's answers are from the float model's, on examples that no rounding was fitted to."""
    batches, head = np.split(bench.examples(32, seed=1), 4), bench.full.head(bench.plan.crop_size)

    def answers(detector: Detector) -> np.ndarray:
        return np.concatenate(list(map(Network(detector).call, batches)))

    taught = answers(bench.full)
    return lambda detector: float(distillation_loss(head, answers(detector), taught))
