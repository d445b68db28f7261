"""Rate-distortion quantization: each weight takes the level with the least sum of loss and λ times its code length (as
in DeepCABAC, Wiedemann et al. 2020), and passes its error on to the weights still to come."""

import math
from functools import partial

import numpy as np

from compress.methods.compensation import Choice, Compensator, Weights
from compress.methods.nearest import Levels
from compress.methods.settings import DEFAULTS, MethodSettings
from compress.methods.statistics import Moments

_PRIOR = 4000  # weights: how far the first guess at the levels' shares counts against those that are then chosen


class Codebook(Choice):
    """Rising `values`, with zero among them. Each costs the bits that its share of the weights gives it."""

    def __init__(self, weights: np.ndarray, values: np.ndarray) -> None:
        self._values, self._zero = values.astype(np.float32), int(np.searchsorted(values, 0))
        self._counts = self._counted(weights * 0.8) * min(1, _PRIOR / max(weights.size, 1)) + 0.02
        self.note(np.empty(0))

    def best(self, aim: np.ndarray, cost: np.ndarray) -> np.ndarray:
        return self._values[self.members(aim, cost)]

    def members(self, aim: np.ndarray, cost: np.ndarray) -> np.ndarray:
        """Of zero and the two values around each `aim`, that with the least squared error times `cost`, plus bits."""
        below = self._values[1:-1].searchsorted(aim)
        above = below + 1
        lower = cost * np.square(aim - self._values[below]) + self._bits[below]
        upper = cost * np.square(aim - self._values[above]) + self._bits[above]
        members = below + (upper < lower)
        members[cost * aim * aim + self._bits[self._zero] <= np.minimum(lower, upper)] = self._zero
        return members

    def note(self, values: np.ndarray) -> None:
        self._counts += self._counted(values)
        self._bits = -np.log2(self._counts / self._counts.sum()).astype(np.float32)

    def _counted(self, weights: np.ndarray) -> np.ndarray:
        """How many are nearest to each value."""
        edges = np.searchsorted(np.sort(weights, axis=None), (self._values[1:] + self._values[:-1]) / 2)
        return np.diff(edges, prepend=0, append=weights.size)


class Rounder(Compensator):
    """Rounds one layer, at any λ: the loss that a bit is worth."""

    def __init__(self, moments: Moments, bits: int, settings: MethodSettings = DEFAULTS) -> None:
        super().__init__(moments)
        self._grid, self._scale_factor = Levels.of(bits, 1), settings.scale_factor

    def scales(self, kernel: np.ndarray, lambda_: float) -> np.ndarray:
        """Of each output. They are half octaves apart, so that the file's table of them deflates to almost nothing."""
        ideal = self._ideal_steps(kernel, lambda_)
        unit = np.median(ideal) * 2 ** (np.round(2 * np.log2(ideal / np.median(ideal))) / 2)
        scales = (unit * self._widening(np.abs(kernel.reshape(-1, len(unit)) / unit))).astype(np.float32)
        return np.full_like(scales, scales[0]) if np.ptp(scales) < 1e-3 * scales[0] else scales

    def _ideal_steps(self, kernel: np.ndarray, lambda_: float) -> np.ndarray:
        """Of each output. A pruned weight can make up for nothing, and a finer step costs it no bits."""
        density = max(int(np.count_nonzero(kernel)), 1) / kernel.size
        return np.sqrt(self._scale_factor * lambda_ * density / self.typical)

    def levels(self, kernel: np.ndarray, lambda_: float) -> np.ndarray | None:
        """Those that the kernel shares, in its `scales`, if they are not evenly spaced."""
        return None

    def begun(self, kernel: np.ndarray, bias: np.ndarray, lambda_: float) -> Weights:
        return Weights(kernel, bias, self.scales(kernel, lambda_), self.levels(kernel, lambda_))

    def finest(self, kernel: np.ndarray) -> float:
        """A λ so low that the number of levels sets the scales: a typical weight would be on the last level."""
        return float(np.mean(np.square(kernel) * self.typical)) / (self._scale_factor * self._grid.high**2)

    def __call__(
        self, layer: Weights, lambda_: float, done: float = 0.0, share: float = 1.0, kept: np.ndarray | None = None
    ) -> Weights:
        """With its `first(share)` inputs on the levels, of which `first(done)` already are. Zeros stay zero."""
        levels = np.arange(self._grid.low, self._grid.high + 1) if layer.levels is None else layer.levels
        return self.changed(layer, lambda_, partial(Codebook, values=levels), kept, (done, share))

    def _widening(self, sizes: np.ndarray) -> np.ndarray:
        """How much coarser each channel must be for the levels to reach its weights, whose `sizes` are in scales."""
        widening, high = np.ones(sizes.shape[1]), self._grid.high
        for channel in np.flatnonzero(sizes.max(0) > high):
            options = 2 ** np.arange(0, math.log2(sizes[:, channel].max() / high) + 0.5, 0.5)
            group, clipped = self.group[channel], np.maximum(sizes[:, channel] - high * options[:, None], 0)
            errors = clipped**2 @ self.variance[group] + self.curvature[group].sum() * options**2 / 12
            widening[channel] = options[errors.argmin()]
        return widening
