"""Removes whole channels. Each round after the first only trains, and dwells on what the slim model gets wrong."""

from compress.budget.slimming import RECOVERY_RATE, slim
from compress.models.detector import Detector
from pipelines.run.bench import RunBench


def apply(detector: Detector, bench: RunBench) -> Detector:
    return bench.focused(detector).recover(detector, RECOVERY_RATE) if bench.round else slim(detector, bench)
