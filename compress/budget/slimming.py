"""Removes whole channels: as many as the budgets need, or as the allowed drop permits."""

from bisect import bisect_left
from collections.abc import Callable
from functools import partial

import numpy as np

from compress.budget.context import Context
from compress.budget.targets import Targets
from compress.graph.channels import kept_channels, with_channels
from compress.graph.cost import cost, storage
from compress.graph.model import Model
from compress.lite.runner import latencies_ms, latency_threads
from compress.methods.channel_pruning import kept_after, ranked_blocks, removal_order, slimmed
from compress.methods.statistics import LayerStatistics
from compress.system.progress import doing

_SHARES_TRIED = np.geomspace(1, 0.005, 32)  # of the parameters
_TIME_WEIGHTS = np.geomspace(0.7, 8, 8)


def slim(model: Model, context: Context) -> Model:
    thin = context.store.once("untrained", lambda: _slimmed(model, context))
    return thin if thin.parameters == model.parameters else context.tuner.fine_tune(thin, context.search.slim_rate)


def _slimmed(start: Model, context: Context) -> Model:
    calibration, targets, search = context.calibration, Targets(context), context.search
    fast_enough = _speed_test(context)
    if targets.drop is None and _small_enough(context, whole := calibration.in_int8(start, 2)) and fast_enough(whole):
        return start
    model = calibration.equalised(start)
    statistics = LayerStatistics(model, calibration.examples(), calibration.settings)
    moments = statistics.moments(model)
    with doing("ranking channels"):
        blocks = ranked_blocks(model, moments, calibration.settings)
    in_int8 = calibration.in_int8(model, 2)

    def first(holds: Callable[[Model], bool], start: int = 0) -> int:
        """The fewest removals after which the bare int8 shape passes."""

        def passes(count: int) -> bool:
            return holds(with_channels(in_int8, kept_after(model, order[:count])))

        return start if passes(start) else bisect_left(range(len(order)), True, start, key=passes)

    # Time is given more and more weight, until a model that is small enough is also fast enough.
    for time_weight in _TIME_WEIGHTS:
        order = removal_order(model, blocks, time_weight)
        small = first(partial(_small_enough, context))
        if fast_enough(with_channels(in_int8, kept_after(model, order[:small]))):
            break
    count = first(fast_enough, small)
    if targets.drop is not None:
        allowed = targets.drop * (search.slim_drop_share_trained if context.tuner.trains else search.slim_drop_share)
        ladder = [first(partial(_has_at_most, share * model.parameters)) for share in _SHARES_TRIED]

        def loses_too_much(count: int) -> bool:
            return targets.drop_of(slimmed(model, moments, kept_after(model, order[:count]))) > allowed

        count = max(count, ladder[bisect_left(ladder, True, lo=1, key=loses_too_much) - 1])

    if not count:
        return start
    chosen = kept_after(model, order[:count])
    return statistics.follow(kept_channels(model, chosen), {}).reconstructed(slimmed(model, moments, chosen))


def _has_at_most(parameters: float, shape: Model) -> bool:
    return shape.parameters <= parameters


def _small_enough(context: Context, shape: Model) -> bool:
    budget, search = context.budget, context.search
    if budget.max_size is None:
        return True
    if budget.rounding is None:
        return context.evaluator.size(shape) <= 0.95 * budget.max_size
    bits = search.bits_a_weight_trained if context.tuner.trains else search.bits_a_weight
    return storage(shape) * min(bits, 0.6 * budget.bits) / 8 <= budget.max_size - context.evaluator.overhead(shape)


def _speed_test(context: Context) -> Callable[[Model], bool]:
    """Whether an int8 model meets the budgets of time. Real files decide; the estimate only spares timing some."""
    budget, margin, file = context.budget, context.search.latency_margin, context.evaluator.file
    full = [file(context.calibration.in_int8(context.full, 2))] if budget.speedup > 1 else []

    def fast_enough(shape: Model) -> bool:
        if cost(shape) * budget.speedup > cost(context.full):
            return False
        if not (full or budget.max_latency):
            return True
        latency, *full_latency = latencies_ms([file(shape), *full], latency_threads())
        limits = [budget.max_latency or np.inf, *(each / budget.speedup for each in full_latency)]
        return latency <= margin * min(limits)

    return fast_enough
