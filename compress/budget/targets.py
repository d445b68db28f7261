"""How much accuracy the stages that search may give up."""

from collections.abc import Callable
from functools import cached_property, lru_cache

from compress.budget.context import Context
from compress.budget.distance import Distance
from compress.budget.search import Span, most_within
from compress.graph.model import Model
from compress.training.store import CurvePoint


class Targets:
    def __init__(self, context: Context) -> None:
        self._context, budget, search = context, context.budget, context.search
        unbudgeted = budget.max_size is None and budget.max_latency is None
        drop = search.default_drop if unbudgeted and budget.max_drop is None else budget.max_drop
        self.drop = None if drop is None else search.drop_margin * drop
        self._pictures = search.pictures_to_show if drop is None else search.pictures_to_choose
        self.curve: list[CurvePoint] = []  # of the int8 models that were tried

    @cached_property
    def _full_score(self) -> float:
        return self._context.evaluator.baseline_score(self._context.full, self._pictures)

    def drop_of(self, model: Model) -> float:
        """The points that its file loses against the float model's, on the tuning pictures."""
        return self._full_score - self._context.evaluator.score(model, self._pictures)

    def tried(self, model: Model) -> float:
        """Its drop, which is kept for the report's curve."""
        drop = self.drop_of(model)
        if model.ranges:
            self.curve = sorted([*self.curve, CurvePoint(self._context.evaluator.size(model), drop)])
        return drop

    def most_within(self, at: Callable[[float], Model], start: Model, span: Span, share: float = 1.0) -> float:
        """The greatest setting at which the model `start` loses only a `share` of the drop that is left."""
        assert self.drop is not None
        search, at = self._context.search, lru_cache(3)(at)
        before, distance = self.drop_of(start), Distance(start, self._context.calibration)
        allowed = share * min(max(self.drop - before, search.least_drop_left * self.drop), self.drop)
        clear = max(min(allowed + search.clear_drop, (self._full_score - before) / 2), allowed)
        return most_within(lambda s: self.tried(at(s)) - before, lambda s: distance(at(s)), allowed, clear, span)
