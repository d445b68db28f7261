"""Rounds the weights to at most 2^bits levels a kernel, as coarsely as the budgets need or allow."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np

from compress.budget.aims import Aims
from compress.budget.bench import Bench, Part
from compress.budget.search import least_to_fit, most_within
from compress.lite.inspection import download_bytes
from compress.methods.calibrate import calibrated
from compress.methods.channels import sparsest_last
from compress.methods.quantize import RoundedKernel, nearest_levels, value_count
from compress.methods.rounding import Rounding
from compress.models.detector import Detector

_TOP_PRICE = 0.1  # of a bit, in loss. It leaves nearly all zeros.
_LADDER = 2.5  # from one price on the curve to the next
_PLAY = 3.0  # how far the price of the last weights to be rounded may stray from the rest's
_START_BITS = 3.5  # a weight, where the search for a drop begins
_MOST_POINTS, _CORRECTIONS = 9, 3
_SHARES = (0.45, 0.75, 0.92)  # of each layer: what has been rounded before each part of the training


def quantize(detector: Detector, bench: Bench) -> Detector:
    shared = all(value_count(kernel) <= 256 for kernel in detector.kernels.values())
    if shared or bench.budget.rounding == "nearest":
        rounded = _nearest(detector, bench, shared)
        if _fits(rounded, bench):
            return rounded
        # A size budget outranks clusters, and the training time has been spent.
        return _priced(rounded.with_weights({}) if shared else detector, bench, trains=False)
    return _priced(detector, bench, bench.trains)


def _nearest(detector: Detector, bench: Bench, shared: bool) -> Detector:
    detector = bench.balanced(detector)
    levels = {name: nearest_levels(kernel, bench.budget.bits) for name, kernel in detector.kernels.items()}
    steps = {name: tuple(each.step.tolist()) for name, each in levels.items()}
    detector = replace(calibrated(detector, bench.pictures()), steps=steps)
    kernel = partial(RoundedKernel, levels=levels, shared=shared)
    return bench.recover(detector, 0.1 if shared else 0.3, kernel, through_rounding=True)


def _priced(detector: Detector, bench: Bench, trains: bool) -> Detector:
    budget, aims = bench.budget, Aims(bench)
    detector = bench.balanced(detector)
    rounding = Rounding(detector, bench.examples(), bench.pictures(), budget.bits)
    corrected, size_at = cache(rounding.corrected), cache(lambda price: _size(rounding.at(price), bench))

    def price_for(size: float, start: float = 2e-6) -> float:
        return least_to_fit(size_at, round(size), start, rounding.least_price, _TOP_PRICE)

    price = needed = price_for(budget.max_size) if budget.max_size else rounding.least_price
    if aims.drop is None:
        _curve(rounding.at, needed, aims, bench)  # for the report alone
    else:
        centre = max(needed, price_for(detector.parameters * _START_BITS / 8))
        price = max(needed, most_within(_curve(lambda p: corrected(p)(p), centre, aims, bench), aims.drop))
    if trains:
        trained = _trained(
            rounding, price, budget.max_size if price == needed and budget.max_size else size_at(price), bench
        )
        if _fits(trained, bench):
            return trained
    if budget.max_size is None or (price > needed and _fits(corrected(price)(price), bench)):
        return corrected(price)(price)

    # Correcting moves the size. The head takes up the difference, and if it cannot, every layer's price moves.
    for _ in range(_CORRECTIONS):
        at = corrected(price)
        fitted = at(_fitting(at, budget.max_size, price, _PLAY, bench))
        if _fits(fitted, bench) and (_size(fitted, bench) >= 0.97 * budget.max_size or price == rounding.least_price):
            return fitted
        price = price_for(budget.max_size * size_at(price) / _size(at(price), bench), price)
    return rounding.at(needed)


def _trained(rounding: Rounding, price: float, size: int, bench: Bench) -> Detector:
    """Rounds a share of every layer, trains the rest to make up for it, and so on (after Zhou et al. 2017).

    The steps stay those of `price`. Before each share, the price of a bit is set anew so as to end at `size`.
    """

    def settled(detector: Detector, done: float, share: float) -> Detector:
        finished = partial(rounding.finished, detector, done=done)
        return rounding.settled(detector, _fitting(finished, size, price, _PLAY / (1 - done), bench), done, share)

    def part(detector: Detector, number: int) -> Detector:
        done, share = (0.0, *_SHARES)[number : number + 2]
        held = rounding.holding(share)
        return bench.recover(settled(detector, done, share), 0.1, kernel=held, part=Part(number, len(_SHARES)))

    detector = rounding.begun(price)
    for number in range(len(_SHARES)):
        detector = bench.once(f"part{number}", partial(part, detector, number))
    return sparsest_last(settled(detector, _SHARES[-1], 1.0))


def _fitting(at: Callable[[float], Detector], size: int, price: float, play: float, bench: Bench) -> float:
    """The least price, within a factor of `play` of the given one, at which the file fits `size`."""
    return least_to_fit(lambda tried: _size(at(tried), bench), size, price, price / play, price * play)


def _curve(rounded: Callable[[float], Detector], centre: float, aims: Aims, bench: Bench) -> dict[float, float]:
    """The drop at prices on a ladder around `centre`, until it has been seen on both sides of what is allowed."""
    points: dict[float, tuple[int, float]] = {}
    pending = [centre / _LADDER, centre, centre * _LADDER]
    while pending and len(points) < _MOST_POINTS:
        detector = rounded(price := pending.pop())
        points[price] = (_size(detector, bench), aims.drop_of(detector))
        if not pending and aims.drop is not None:
            finest, next_finest, *_, coarsest = sorted(points)
            if points[coarsest][1] < 2 * aims.drop + 0.5 and coarsest < _TOP_PRICE:
                pending.append(coarsest * _LADDER)
            elif points[finest][1] > aims.drop and points[finest][0] > 1.02 * points[next_finest][0]:
                pending.append(finest / _LADDER)
    bench.record["curve"] = [{"download_bytes": size, "drop": drop} for size, drop in sorted(points.values())]
    return {price: drop for price, (_, drop) in points.items()}


def _size(detector: Detector, bench: Bench) -> int:
    return download_bytes(bench.file(detector))


def _fits(detector: Detector, bench: Bench) -> bool:
    return _size(detector, bench) <= (bench.budget.max_size or np.inf)
