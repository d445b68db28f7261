"""Sharing a size between channels and bits, by trying a few ways on the model itself."""

from collections.abc import Callable
from functools import cache, lru_cache

from compress.budget.context import Context
from compress.budget.distance import Distance
from compress.budget.quantizing import TOP_LAMBDA, USUAL_LAMBDA
from compress.budget.search import Span
from compress.budget.sizing import Sizer
from compress.graph.model import Model
from compress.methods.rounding import Rounding
from compress.methods.statistics import LayerStatistics
from compress.system.progress import doing

_SIZE_POWER = 3  # Near a budget, distance goes about as the size to minus this.


def best_bits(
    model: Model,
    context: Context,
    count_for: Callable[[float], int],
    thinned: Callable[[int], tuple[Model, LayerStatistics]],
) -> float:
    """The bits a weight at which `model`, slimmed and then rounded to the budget's size, stays nearest to itself.

    `count_for` gives the removals that leave room for so many bits, and `thinned` the model after them.
    """
    calibration, search, size = context.calibration, context.search, context.budget.max_size
    assert size
    sizer, pictures, lambdas = Sizer(context.evaluator), calibration.pictures(2), [USUAL_LAMBDA]
    distance = cache(lambda: Distance(model, calibration))

    def bits_at(rung: int) -> float:
        return search.bits_a_weight * search.bits_rung**rung

    @cache
    def loss_after(count: int) -> float:
        rounding = Rounding(*thinned(count), pictures, context.budget.bits, calibration.settings)
        at = lru_cache(2)(rounding.at)
        lambdas.append(sizer.roughly(at, size, Span(lambdas[-1], rounding.least_lambda, TOP_LAMBDA)))
        rounded = at(lambdas[-1])
        return distance()(rounded) * (sizer.estimate(rounded) / size) ** _SIZE_POWER

    def improves(rung: int, step: int) -> bool:
        here, there = count_for(bits_at(rung)), count_for(bits_at(rung + step))
        return here != there and loss_after(here) > loss_after(there)

    with doing("sharing the size between channels and bits"):
        rung = int(improves(0, 1))
        # These trials are not trained, so if training will follow, they cannot speak for keeping more channels.
        step = 1 if rung else 0 if context.tuner.trains else -1
        while loss_after.cache_info().currsize < search.most_splits and improves(rung, step):
            rung += step
    return bits_at(rung)
