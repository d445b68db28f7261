"""Trains the float model."""

from dataclasses import replace

from compress.methods.rescale import rescale, unit_gains
from compress.models.detector import Detector
from pipelines.bench import Bench


def apply(detector: Detector, bench: Bench) -> Detector:
    flags, head = bench.plan.flags, detector.graph[-1].name
    # ImageNet's activations run into the thousands. A new head is made for activations of about one.
    balanced = rescale(detector, unit_gains(detector, bench.examples(4)))
    if bench.plan.new_head:
        balanced = balanced.with_weights({head: detector.kernels[head]})
    frozen = flags.frozen if flags.frozen is not None else int(not bench.plan.from_nothing)
    return bench.train(balanced, replace(bench.recipe, frozen=min(frozen, len(detector.kernels) - 1)))
