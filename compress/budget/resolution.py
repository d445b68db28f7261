"""Sharing a budget of time between channels and pixels, by trying smaller inputs on the tuning pictures."""

from collections.abc import Sequence
from dataclasses import replace

from compress.budget.context import Context
from compress.budget.slimming import TIME_WEIGHTS, affordable_cost, fewest_removals, size_test
from compress.data.pictures import Size
from compress.graph.channels import kept_channels
from compress.graph.cost import cost
from compress.graph.model import Model
from compress.methods.channel_pruning import kept_after, ranked_blocks, removal_order, slimmed
from compress.methods.statistics import LayerStatistics
from compress.system.progress import doing

_CLEAR_GAIN = 1.0  # points, without which the larger input stays
_PATIENCE = 2  # sizes in a row that bring no gain


def with_best_input(start: Model, sizes: Sequence[Size], context: Context, rounding: str | None) -> Model:
    """At its own input size or one of the falling `sizes`: where it should score best once slimmed to the budgets."""
    calibration, search, most = context.calibration, context.search, affordable_cost(context)
    if cost(start) <= most:
        return start
    whole, model = calibration.in_int8(start, 2), calibration.equalised(start)
    small_enough = size_test(context, rounding, whole)
    statistics = LayerStatistics(model, calibration.examples_for(model), calibration.settings)
    moments = statistics.moments(model)
    with doing("ranking channels"):
        order = removal_order(model, ranked_blocks(model, moments, calibration.settings), TIME_WEIGHTS[3])
    for_size = fewest_removals(whole, order, lambda shape: small_enough(search.bits_a_weight, shape))

    def score(candidate: Model, size: Size) -> float:
        in_int8 = calibration.in_int8(replace(candidate, input_size=size))
        return context.evaluator.score(in_int8, search.pictures_to_show)

    def expected_score(size: Size, count: int) -> float:
        unslimmed, kept = score(model, size), kept_after(model, order[:count])
        if not count:
            return unslimmed
        thin = statistics.follow(kept_channels(model, kept), {}).reconstructed(slimmed(model, moments, kept))
        drop = unslimmed - score(thin, size)
        # Training wins back most of a small drop, and little of a large one.
        return unslimmed - drop * max(search.slim_drop_share / context.drop_share, drop / max(unslimmed, 1))

    best, best_score, since = start.input_size, -_CLEAR_GAIN, 0
    for size in (start.input_size, *sizes):
        count = fewest_removals(replace(whole, input_size=size), order, lambda shape: cost(shape) <= most, for_size)
        if count == for_size and size == start.input_size:
            break
        if count == len(order):  # No channels are left to take, and it may still be too slow.
            continue
        with doing(f"trying an input of {size[0]}×{size[1]}"):
            found = expected_score(size, count)
        if found >= best_score + _CLEAR_GAIN:
            best, best_score, since = size, found, 0
        else:
            since += best_score > _CLEAR_GAIN  # While every size scores nothing, a smaller one may yet.
        if count == for_size or since == _PATIENCE:
            break
    return replace(start, input_size=best)
