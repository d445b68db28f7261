"""What one round of a stage works with."""

from dataclasses import dataclass

from compress.budget.calibration import CalibrationData
from compress.budget.evaluator import Evaluator
from compress.budget.limits import Budget
from compress.budget.settings import SearchSettings
from compress.graph.model import Model
from compress.training.fine_tuner import FineTuner
from compress.training.store import Store


@dataclass(frozen=True)
class Context:
    full: Model  # the float model, once there is one
    budget: Budget
    search: SearchSettings
    calibration: CalibrationData
    evaluator: Evaluator
    tuner: FineTuner
    store: Store
    round: int = 0

    @property
    def drop_share(self) -> float:
        """Of the allowed drop, for a stage that removes channels or weights."""
        return self.search.slim_drop_share_trained if self.tuner.trains else self.search.slim_drop_share

    @property
    def distilled_briefly(self) -> bool:
        """Whether another tool's model has had too few steps for them to be sure to have done good."""
        course, search = self.store.record.training, self.search
        trusted = search.trusted_steps * len(search.rounding_shares)
        return bool(self.evaluator.original and course and course.steps < trusted)

    def fits(self, model: Model) -> bool:
        return self.budget.max_size is None or self.evaluator.size(model) <= self.budget.max_size
