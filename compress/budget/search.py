"""Searching along a one-way setting, such as λ, for where a budget is just met."""

import math
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np

_TRIES = 20
_USUAL_POWER = 0.25  # Sizes go about as the setting to minus this, until two of them tell better.
_RUNG = 3.0  # from one setting on a ladder to the next
_MOST_RUNGS = 30
_POWERS = {1: 1, 2: 8, 3: 16}  # of the distance, each with how many times better than the first it must fit
_STEEP_DROP = 10  # times the allowed one. Short of that, noise alone can make three drops seem to curve.
_TINY = 1e-30


class Span(NamedTuple):
    """Where a search for a setting begins, and how far it may go."""

    start: float
    low: float
    high: float

    def clip(self, setting: float) -> float:
        return min(max(setting, self.low), self.high)


def least_to_fit(size_at: Callable[[float], float], most: float, span: Span, slack: float = 0.005) -> float:
    """About the least setting whose size is at most `most`, or the highest if none is.

    Sizes fall as the setting rises. It stops at a size within `slack` under `most`.
    """
    aim, setting = (1 - slack / 2) * most, span.clip(span.start)
    over: tuple[float, float] | None = None
    under: tuple[float, float] | None = None
    for _ in range(_TRIES):
        size, before = max(size_at(setting), 1e-9), over or under
        if size <= most:
            under = (setting, size)
        else:
            over = (setting, size)
        if (1 - slack) * most <= size <= most or setting == (span.low if size <= most else span.high):
            break
        if over and under:
            if under[0] < 1.001 * over[0]:  # The size jumps here.
                break
            share = min(max(math.log(over[1] / aim) / math.log(over[1] / under[1]), 0.05), 0.95)
            setting = over[0] * (under[0] / over[0]) ** share
        else:
            power = math.log(before[1] / size) / math.log(setting / before[0]) if before else _USUAL_POWER
            stride = math.log(size / aim) / max(power, 0.01)
            setting = span.clip(setting * math.exp(min(max(stride, -8), 8)))
    return under[0] if under else span.high


def most_within(
    drop_at: Callable[[float], float], distance_at: Callable[[float], float], allowed: float, clear: float, span: Span
) -> float:
    """The greatest setting whose drop keeps within `allowed`.

    A drop that small is lost in a score's noise, but a model's distance from its teacher is not. So drops are measured
    up to one that is `clear`, to find what a unit of distance costs, and distances then decide.
    """
    drop_at, distance_at = cache(drop_at), cache(distance_at)

    def at(rung: int) -> float:
        return span.clip(span.clip(span.start) * _RUNG**rung)

    top = 0
    while drop_at(at(top)) < clear and at(top) < span.high:
        top += 2 if drop_at(at(top)) < clear / _RUNG**2 else 1
    while at(top) > span.low and (at(top - 1) == at(top) or drop_at(at(top - 1)) >= clear):
        top -= 1
    settings = sorted({at(top - below) for below in range(3)})
    drops, distances = (np.array([each(setting) for setting in settings]) for each in (drop_at, distance_at))
    if (most := _distance_for(allowed, drops, np.maximum(distances, _TINY))) >= distance_at(at(top)):
        return at(top)
    for rung in range(top, top - _MOST_RUNGS, -1):
        near, far = (max(distance_at(at(each)), _TINY) for each in (rung - 1, rung))
        if near <= most:
            return at(rung - 1) * (at(rung) / at(rung - 1)) ** (math.log(most / near) / math.log(far / near))
    return span.low


def _distance_for(allowed: float, drops: np.ndarray, distances: np.ndarray) -> float:
    """At which the drop, plus a standard error, is `allowed`. A drop's variance is taken to grow as the distance does.

    Drops are taken to go as distances, unless a steeper power fits far better, as when a score has room to spare.
    """
    shares, fits = distances / distances.max(), []
    for power, doubt in _POWERS.items() if drops.max() > _STEEP_DROP * allowed else [(1, 1)]:
        x, weights = shares**power, 1 / shares
        slope = np.sum(weights * x * drops) / np.sum(weights * x * x)
        variance = np.sum(weights * (drops - slope * x) ** 2) / max(len(drops) - 1, 1)
        fits.append((doubt * variance, power, slope + np.sqrt(variance / np.sum(weights * x * x))))
    _, power, steepest = min(fits)
    return distances.max() * (allowed / steepest) ** (1 / power) if steepest > 0 else math.inf
