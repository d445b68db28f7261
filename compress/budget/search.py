"""Searching along a one-way setting, such as λ, for where a budget is just met."""

import math
from collections.abc import Callable, Mapping

import numpy as np
from scipy.optimize import isotonic_regression

_TRIES = 20


def least_to_fit(size_at: Callable[[float], int], most: int, start: float, low: float, high: float) -> float:
    """About the least setting in [low, high] whose size is at most `most`, or `high` if none is.

    Sizes fall as the setting rises. It stops at a size within 0.5% under `most`.
    """
    aim, setting = 0.9975 * most, min(max(start, low), high)
    over: tuple[float, int] | None = None
    under: tuple[float, int] | None = None
    for tried in range(_TRIES):
        size = size_at(setting)
        if size <= most:
            under = (setting, size)
        else:
            over = (setting, size)
        if 0.995 * most <= size <= most or setting == (low if size <= most else high):
            break
        if over and under:
            share = min(max(math.log(over[1] / aim) / math.log(over[1] / under[1]), 0.1), 0.9)
            setting = over[0] * (under[0] / over[0]) ** share
        else:
            stride = max(size / aim, aim / size, 1.05) ** (5 * 2 ** min(tried, 3))
            setting = min(max(setting * stride if over else setting / stride, low), high)
    return under[0] if under else high


def most_within(drops: Mapping[float, float], allowed: float) -> float:
    """The greatest setting that keeps within `allowed`, between those tried, or the least tried if none does.

    Measured drops are noisy, so they are first made to rise with the setting: one lucky score decides nothing.
    """
    settings = sorted(drops)
    rising = isotonic_regression([drops[setting] for setting in settings]).x
    last = int(np.searchsorted(rising, allowed, side="right")) - 1
    if last in (-1, len(settings) - 1):
        return settings[max(last, 0)]
    return float(np.exp(np.interp(allowed, rising[last : last + 2], np.log(settings[last : last + 2]))))
