"""Makes the smallest weights zero, gradually."""

from functools import partial

from compress.methods.prune import PrunedKernel
from compress.models.detector import Detector
from pipelines.run.bench import RunBench


def apply(detector: Detector, bench: RunBench) -> Detector:
    return bench.recover(detector, 0.25, partial(PrunedKernel, sparsity=bench.plan.flags.sparsity))
