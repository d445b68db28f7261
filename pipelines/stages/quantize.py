"""Rounds the weights to at most 2^bits levels a kernel, as coarsely as the budgets need or allow."""

from compress.budget.quantizing import quantize
from compress.models.detector import Detector
from pipelines.run.bench import RunBench


def apply(detector: Detector, bench: RunBench) -> Detector:
    after_rounds = "slim" in bench.plan.stages and len(bench.plan.lengths("slim")) > 1
    return quantize(detector, bench.focused(detector) if after_rounds and bench.trains else bench)
