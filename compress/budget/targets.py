"""How much accuracy the stages that search may give up."""

from functools import cached_property

from compress.budget.context import Context
from compress.graph.model import Model


class Targets:
    def __init__(self, context: Context) -> None:
        self._context, budget, search = context, context.budget, context.search
        unbudgeted = budget.max_size is None and budget.max_latency is None
        drop = search.default_drop if unbudgeted and budget.max_drop is None else budget.max_drop
        self.drop = None if drop is None else search.drop_margin * drop
        self._pictures = search.pictures_to_show if drop is None else search.pictures_to_choose

    @cached_property
    def _full_score(self) -> float:
        return self._context.evaluator.baseline_score(self._context.full, self._pictures)

    def drop_of(self, model: Model) -> float:
        """The points that its file loses against the float model's, on the tuning pictures."""
        return self._full_score - self._context.evaluator.score(model, self._pictures)
