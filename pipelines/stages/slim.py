"""Removes whole channels: as many as the budgets need, or as the allowed drop permits."""

from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from compress.lite.inspection import download_bytes
from compress.lite.runner import latencies_ms
from compress.methods.calibrate import calibrated
from compress.methods.channels import with_channels
from compress.methods.probe import Probe
from compress.methods.slim import kept_after, removal_order, slimmed
from compress.models.detector import Detector
from pipelines.aims import Aims
from pipelines.bench import Bench, calibration_pictures
from pipelines.report.rows import latency_threads

# What quantize will spend on a weight. Training makes up for lost channels better than for lost bits.
_BITS_A_WEIGHT = {False: 2.6, True: 3.0}
# The part of the allowed drop that slimming may take before any recovery; the rest is left for rounding.
_DROP_SHARE = {False: 0.4, True: 1.5}
_SHARES_TRIED = np.geomspace(1, 0.005, 32)  # of the parameters
_LATENCY_MARGIN = 0.92


def apply(detector: Detector, bench: Bench) -> Detector:
    slim = bench.once("untrained", lambda: _slimmed(detector, bench))
    return slim if slim.parameters == detector.parameters else bench.recover(slim, 0.15)


def _slimmed(detector: Detector, bench: Bench) -> Detector:
    flags, aims = bench.plan.flags, Aims(bench)
    probe = Probe(detector, bench.examples())
    moments = probe.moments(detector)
    order = removal_order(detector, moments)
    ranges = calibrated(detector, calibration_pictures(bench.plan, 2)).ranges

    def first(holds: Callable[[Detector], bool]) -> int:
        """The fewest removals after which the bare int8 shape passes."""

        def passes(count: int) -> bool:
            return holds(replace(with_channels(detector, kept_after(detector, order[:count])), ranges=ranges))

        return bisect_left(range(len(order)), True, key=passes)

    counts = [0]
    if (size := flags.max_size) and "quantize" in bench.plan.stages:
        bits = min(_BITS_A_WEIGHT[bench.trains], 0.6 * flags.bits)
        counts.append(first(lambda shape: shape.parameters * bits / 8 <= size))
    elif size:
        counts.append(first(lambda shape: download_bytes(bench.file(shape)) <= 0.95 * size))
    if most := _LATENCY_MARGIN * (flags.max_latency or 0):
        counts.append(first(lambda shape: latencies_ms([bench.file(shape)], latency_threads())[0] <= most))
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
