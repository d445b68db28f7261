"""Removes whole channels: as many as the budgets need, or as the allowed drop permits."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from compress.budget.aims import Aims
from compress.budget.bench import Bench
from compress.lite.inspection import download_bytes
from compress.lite.runner import latencies_ms, latency_threads
from compress.methods.calibrate import calibrated
from compress.methods.channels import with_channels
from compress.methods.probe import Probe
from compress.methods.slim import kept_after, ranked_blocks, removal_order, slimmed
from compress.models.detector import Detector
from compress.models.work import work

RECOVERY_RATE = 0.15  # of the usual
# What quantize will spend on a weight. Training makes up for lost channels better than for lost bits.
_BITS_A_WEIGHT = {False: 2.6, True: 3.0}
# The part of the allowed drop that slimming may take before any recovery; the rest is left for rounding.
_DROP_SHARE = {False: 0.4, True: 1.5}
_SHARES_TRIED = np.geomspace(1, 0.005, 32)  # of the parameters
_LATENCY_MARGIN = 0.92
_TIME_WEIGHTS = np.geomspace(0.7, 8, 8)


def slim(detector: Detector, bench: Bench) -> Detector:
    thin = bench.once("untrained", lambda: _slimmed(detector, bench))
    return thin if thin.parameters == detector.parameters else bench.recover(thin, RECOVERY_RATE)


def _slimmed(detector: Detector, bench: Bench) -> Detector:
    aims, probe = Aims(bench), Probe(detector, bench.examples())
    moments = probe.moments(detector)
    blocks = ranked_blocks(detector, moments)
    ranges = calibrated(detector, bench.pictures(2)).ranges

    def first(holds: Callable[[Detector], bool]) -> int:
        """The fewest removals after which the bare int8 shape passes."""

        def passes(count: int) -> bool:
            return holds(replace(with_channels(detector, kept_after(detector, order[:count])), ranges=ranges))

        return bisect_left(range(len(order)), True, key=passes)

    # Time is given more and more weight, until a model that is small enough is also fast enough.
    for time_weight in _TIME_WEIGHTS:
        order = removal_order(detector, blocks, time_weight)
        counts = [first(partial(_small_enough, bench)), first(partial(_fast_enough, bench))]
        if counts[1] <= counts[0]:
            break
    if aims.drop is not None:
        allowed = aims.drop * _DROP_SHARE[bench.trains]
        ladder = [first(lambda shape: shape.parameters <= share * detector.parameters) for share in _SHARES_TRIED]  # noqa: B023

        def loses_too_much(count: int) -> bool:
            return aims.drop_of(slimmed(detector, moments, kept_after(detector, order[:count]))) > allowed

        counts.append(ladder[bisect_left(ladder, True, lo=1, key=loses_too_much) - 1])

    if not max(counts):
        return detector
    kept = kept_after(detector, order[: max(counts)])
    return probe.follow(kept, {}).sweep(slimmed(detector, moments, kept))


def _small_enough(bench: Bench, shape: Detector) -> bool:
    budget = bench.budget
    if budget.max_size is None:
        return True
    if budget.rounding is None:
        return download_bytes(bench.file(shape)) <= 0.95 * budget.max_size
    return shape.parameters * min(_BITS_A_WEIGHT[bench.trains], 0.6 * budget.bits) / 8 <= budget.max_size


def _fast_enough(bench: Bench, shape: Detector) -> bool:
    budget = bench.budget
    if work(shape) * budget.speedup > work(bench.full):
        return False
    most = _LATENCY_MARGIN * (budget.max_latency or 0)
    return not most or latencies_ms([bench.file(shape)], latency_threads())[0] <= most
