"""Makes weights zero: a given share, or as many as the budgets need or allow."""

from functools import lru_cache

import numpy as np
from scipy.optimize import brentq
from scipy.stats import entropy

from compress.budget.context import Context
from compress.budget.distilling import recovered
from compress.budget.search import Span, least_to_fit
from compress.budget.sizing import Sizer
from compress.budget.targets import Targets
from compress.graph.cost import storage
from compress.graph.model import Model
from compress.methods.weight_pruning import Pruning
from compress.training.kernels import PartlyFrozenKernel

_MOST_SPARSITY = 0.99
_SIZE_MARGIN = 0.95  # Refitting and training move an int8 file's size.


def prune(model: Model, context: Context, sparsity: float | None, rounded_later: bool) -> Model:
    sparse = context.store.once("untrained", lambda: _pruned(model, context, sparsity, rounded_later))
    if context.drop_in:
        return recovered(sparse, context)
    return context.tuner.fine_tune(sparse, context.search.slim_rate, PartlyFrozenKernel)


def _pruned(model: Model, context: Context, sparsity: float | None, rounded_later: bool) -> Model:
    calibration, targets, most = context.calibration, Targets(context), context.budget.max_size
    model = calibration.equalised(model)
    pruning = Pruning(model, calibration.examples_for(model), calibration.settings)
    at = lru_cache(3)(pruning.at)
    span = Span(pruning.lambda_for(0.5), pruning.lambda_for(0.001), 1e4 * pruning.lambda_for(1))

    def lambda_for(zeros: float) -> float:
        kept = (1 - zeros) * sum(kernel.size for kernel in model.kernels.values())
        return least_to_fit(lambda each: _survivors(at(each)), kept, span._replace(start=pruning.lambda_for(zeros)))

    def in_int8(lambda_: float) -> Model:
        return calibration.in_int8(at(lambda_), 2)

    if sparsity is not None:
        return pruning.corrected(at(lambda_for(sparsity))) if sparsity else model
    lambda_ = span.low
    if most and rounded_later:
        bits = 8 * (most - context.evaluator.overhead(calibration.in_int8(model, 2))) / storage(model)
        lambda_ = lambda_for(_sparsity_for(bits, context.search.bits_a_survivor))
    elif most:
        lambda_ = Sizer(context.evaluator).roughly(in_int8, _SIZE_MARGIN * most, span)
    if targets.drop is not None:
        lambda_ = max(lambda_, targets.most_within(at, model, span, context.drop_share))
    return pruning.corrected(at(lambda_)) if lambda_ > span.low else model


def _survivors(model: Model) -> int:
    return sum(int(np.count_nonzero(kernel)) for kernel in model.kernels.values())


def _sparsity_for(bits: float, bits_a_survivor: float) -> float:
    """At which the places and the values of the survivors take so many `bits` a weight."""

    def excess(zeros: float) -> float:
        return entropy([zeros, 1 - zeros], base=2) + (1 - zeros) * bits_a_survivor - bits

    if excess(0) <= 0:
        return 0.0
    return _MOST_SPARSITY if excess(_MOST_SPARSITY) >= 0 else brentq(excess, 0, _MOST_SPARSITY)
