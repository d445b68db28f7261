"""What the budget flags ask of the stages that search."""

from functools import cached_property

from compress.models.detector import Detector
from pipelines.bench import Bench

_DEFAULT_DROP = 1.0
_MARGIN = 0.7  # A drop is measured on a few hundred pictures and must then hold on others.
_PICTURES = 500


class Aims:
    def __init__(self, bench: Bench) -> None:
        self._bench, flags = bench, bench.plan.flags
        unbudgeted = flags.max_size is None and flags.max_latency is None
        drop = _DEFAULT_DROP if unbudgeted and flags.max_drop is None else flags.max_drop
        self.drop = None if drop is None else _MARGIN * drop

    @cached_property
    def _full_map(self) -> float:
        return self._bench.tune_map(self._bench.full, _PICTURES)

    def drop_of(self, detector: Detector) -> float:
        """The mAP that its file loses against the float model's, on the tuning pictures."""
        return self._full_map - self._bench.tune_map(detector, _PICTURES)
