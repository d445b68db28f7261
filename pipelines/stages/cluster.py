"""Makes each kernel's weights share a few values."""

from compress.methods.cluster import SharedKernel, clustered
from compress.models.detector import Detector
from pipelines.run.bench import RunBench


def apply(detector: Detector, bench: RunBench) -> Detector:
    kernels = {name: clustered(kernel, bench.plan.flags.clusters) for name, kernel in detector.kernels.items()}
    return bench.recover(detector.with_weights(kernels), 0.03, SharedKernel)
