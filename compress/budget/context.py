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
    def drop_in(self) -> bool:
        """Whether the model is another tool's. It is trained out, so more training may as well do harm as good."""
        return self.evaluator.original is not None

    def fits(self, model: Model) -> bool:
        return self.budget.max_size is None or self.evaluator.size(model) <= self.budget.max_size
