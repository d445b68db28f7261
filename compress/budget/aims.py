"""What the budgets ask of the stages that search."""

from functools import cached_property

from compress.budget.bench import Bench
from compress.models.detector import Detector

_DEFAULT_DROP = 1.0
_MARGIN = 0.7  # A drop is measured on a few hundred pictures and must then hold on others.
_PICTURES_TO_CHOOSE, _PICTURES_TO_SHOW = 500, 300


class Aims:
    def __init__(self, bench: Bench) -> None:
        self._bench, budget = bench, bench.budget
        unbudgeted = budget.max_size is None and budget.max_latency is None
        drop = _DEFAULT_DROP if unbudgeted and budget.max_drop is None else budget.max_drop
        self.drop = None if drop is None else _MARGIN * drop
        self._pictures = _PICTURES_TO_SHOW if drop is None else _PICTURES_TO_CHOOSE

    @cached_property
    def _full_map(self) -> float:
        return self._bench.tune_map(self._bench.full, self._pictures)

    def drop_of(self, detector: Detector) -> float:
        """The mAP that its file loses against the float model's, on the tuning pictures."""
        return self._full_map - self._bench.tune_map(detector, self._pictures)
