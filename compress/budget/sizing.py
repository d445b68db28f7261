"""Fitting a model's download to a size. Deflate's best takes longer than a rounding, so most tries use a quick one."""

import zlib
from collections.abc import Callable
from functools import cache, lru_cache

from compress.budget.evaluator import Evaluator
from compress.budget.search import Span, least_to_fit
from compress.graph.model import Model

_QUICK_LEVEL = 6
_CHECKS = 3
ROUGH_SLACK, CLOSE_SLACK = 0.02, 0.008


class Sizer:
    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._ratio = 0.97  # of a download to the quick size, as last seen

    def _quick(self, model: Model) -> int:
        return len(zlib.compress(self._evaluator.file(model), _QUICK_LEVEL))

    def estimate(self, model: Model) -> float:
        return self._ratio * self._quick(model)

    def roughly(self, at: Callable[[float], Model], size: float, span: Span) -> float:
        """A setting at which the download is near `size`."""
        most = size * (1 + ROUGH_SLACK / 2)
        return least_to_fit(lambda setting: self.estimate(at(setting)), most, span, ROUGH_SLACK)

    def safely(self, at: Callable[[float], Model], size: float, span: Span) -> float:
        """A setting at which the real download is a little under `size`.

        Once scales are fixed, taking back a byte costs far more than spending one gains.
        """
        aim, at = size * (1 - ROUGH_SLACK / 2), lru_cache(1)(at)
        model = at(setting := self.roughly(at, aim, span))
        self._ratio = self._evaluator.size(model) / self._quick(model)
        return self.roughly(at, aim, span._replace(start=setting))

    def closely(self, at: Callable[[float], Model], size: float, span: Span) -> tuple[Model, int]:
        """The model that just fits, or else the smallest, with its real download."""
        at = lru_cache(2)(at)
        quick, exact = (cache(lambda s, weigh=weigh: weigh(at(s))) for weigh in (self._quick, self._evaluator.size))
        for _ in range(_CHECKS):
            setting = least_to_fit(quick, size / self._ratio, span, CLOSE_SLACK)
            self._ratio, span = exact(setting) / quick(setting), span._replace(start=setting)
            if exact(setting) >= (1 - CLOSE_SLACK) * size and (exact(setting) <= size or setting == span.high):
                return at(setting), exact(setting)
        setting = least_to_fit(exact, size, span, CLOSE_SLACK)
        return at(setting), exact(setting)
