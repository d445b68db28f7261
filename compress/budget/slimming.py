"""Removes whole channels: as many as the budgets need, or as the allowed drop permits."""

from bisect import bisect, bisect_left
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from compress.budget.context import Context
from compress.budget.distilling import recovered
from compress.budget.search import Span
from compress.budget.split import best_bits
from compress.budget.targets import Targets
from compress.graph.channels import kept_channels, tied_groups, with_channels
from compress.graph.cost import cost, storage
from compress.graph.model import Model
from compress.lite.runner import latencies_ms, latency_threads
from compress.methods.channel_pruning import Removal, kept_after, ranked_blocks, removal_order, reranked, slimmed
from compress.methods.statistics import LayerStatistics
from compress.system.progress import doing

TIME_WEIGHTS = np.geomspace(0.7, 8, 8)
_SIZE_MARGIN = 0.95  # for a file that is not rounded further, whose size training moves
_FIRST_SHARE = 0.7  # of the parameters: where the search for a drop begins
_LEAST_SHARE = 0.05  # and as far as it commonly goes
_MOST_BITS = 0.75  # of --bits: what deflate makes of a kernel that uses all its levels
_NEAREST_BITS = 0.6  # likewise, if it is rounded to the nearest


def slim(model: Model, context: Context, rounding: str | None) -> Model:
    """`rounding` is what later stages will do: "priced", "nearest" or nothing."""
    thin = context.store.once("untrained", lambda: _slimmed(model, context, rounding))
    if thin.parameters == model.parameters:
        return thin
    return recovered(thin, context) if context.drop_in else context.tuner.fine_tune(thin, context.search.slim_rate)


def _slimmed(start: Model, context: Context, rounding: str | None) -> Model:
    calibration, targets, search, budget = context.calibration, Targets(context), context.search, context.budget
    whole, fast_enough = calibration.in_int8(start, 2), _speed_test(context)
    small_enough = size_test(context, rounding, whole)
    gain = search.trained_bits_gain if context.tuner.trains else 1
    if (
        targets.drop is None
        and small_enough(gain * search.bits_rung * search.bits_a_weight, whole)
        and fast_enough(whole)
    ):
        return start
    model = calibration.equalised(start)
    statistics = LayerStatistics(model, calibration.examples_for(model), calibration.settings)
    moments = statistics.moments(model)
    with doing("ranking channels"):
        blocks = ranked_blocks(model, moments, calibration.settings)

    def first(holds: Callable[[Model], bool], start: int = 0) -> int:
        return fewest_removals(whole, order, holds, start)

    def count_for(bits: float) -> int:
        return first(partial(small_enough, bits))

    def thinned(count: int) -> Model:
        return slimmed(model, moments, kept_after(model, order[:count]))

    def followed(count: int) -> LayerStatistics:
        return statistics.follow(kept_channels(model, kept_after(model, order[:count])), {})

    least = _least_storage(model, context, targets.drop is not None)
    spared = set() if budget.is_timed else tied_groups(model)
    # Time is given more and more weight, until a model that is small enough is also fast enough.
    for time_weight in TIME_WEIGHTS:
        with doing("ranking channels"):
            order = reranked(model, statistics, removal_order(model, blocks, time_weight), time_weight, least)
        order = [removal for removal in order if removal.group not in spared]
        count = count_for(gain * search.bits_a_weight)
        if fast_enough(with_channels(whole, kept_after(model, order[:count]))):
            break
    if budget.max_size and rounding == "priced":
        count = count_for(gain * best_bits(model, context, count_for, lambda each: (thinned(each), followed(each))))
    count = first(fast_enough, count)
    if targets.drop is not None and order:
        losses = np.cumsum([max(removal.loss, 1e-30) for removal in order])
        usual = first(lambda shape: shape.parameters <= _FIRST_SHARE * model.parameters)
        span = Span(losses[min(usual, len(order) - 1)], losses[0] / 2, losses[-1])
        loss = targets.most_within(lambda each: thinned(bisect(losses, each)), start, span, context.drop_share)
        count = max(count, bisect(losses, loss))
    statistics.forget_moments()
    return followed(count).reconstructed(thinned(count)) if count else start


def fewest_removals(whole: Model, order: Sequence[Removal], holds: Callable[[Model], bool], start: int = 0) -> int:
    """After which the bare shape of the int8 model `whole` passes."""

    def passes(count: int) -> bool:
        return holds(with_channels(whole, kept_after(whole, order[:count])))

    return start if passes(start) else bisect_left(range(len(order)), True, start, key=passes)


def _least_storage(model: Model, context: Context, for_a_drop: bool) -> float:
    """About the least that a search may leave."""
    budget, search = context.budget, context.search
    if for_a_drop or budget.max_latency or not budget.max_size:
        return _LEAST_SHARE * storage(model)
    return 8 * budget.max_size / (search.bits_a_weight * search.bits_rung**3) / budget.speedup**2


def size_test(context: Context, rounding: str | None, whole: Model) -> Callable[[float, Model], bool]:
    """Whether a slimmed `whole` fits once rounded to so many bits a weight, or in int8 if nothing will round it."""
    overhead = context.evaluator.overhead(whole)

    def small_enough(bits: float, shape: Model) -> bool:
        if (most := context.budget.max_size) is None:
            return True
        if rounding is None:
            return context.evaluator.size(shape) <= _SIZE_MARGIN * most
        bits = min(bits, context.budget.bits * (_MOST_BITS if rounding == "priced" else _NEAREST_BITS))
        return storage(shape) * bits / 8 + overhead <= most

    return small_enough


def affordable_cost(context: Context) -> float:
    """About the most that meets the budgets of time, going by what the full model takes for its own."""
    budget = context.budget
    share = 1 / budget.speedup if budget.speedup > 1 else np.inf
    if budget.max_latency:
        file = context.evaluator.file(context.calibration.in_int8(context.full, 2))
        share = min(share, budget.max_latency / latencies_ms([file], latency_threads())[0])
    return context.search.latency_margin * share * cost(context.full)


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
