"""Rounding each weight to the nearest level, and training through that rounding (Jacob et al. 2018)."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from compress.graph.operators.layers import Layer
from compress.system.framework import tf
from compress.training.kernels import Kernel, SharedKernel


@dataclass(frozen=True)
class Levels:
    """Whole multiples of `scale`, from `low` to `high`."""

    scale: np.ndarray  # one, or one for each output channel
    low: int
    high: int

    @staticmethod
    def of(bits: int, scale: ArrayLike) -> Levels:
        return Levels(np.array(scale, np.float32, ndmin=1), max(-127, -(2 ** (bits - 1))), 2 ** (bits - 1) - 1)


def value_count(kernel: np.ndarray) -> int:
    """Different values, counting zero."""
    return len(np.unique(np.append(kernel, 0)))


def nearest_levels(kernel: np.ndarray, bits: int) -> Levels:
    """The even grid with the least squared error. A kernel that has few enough values keeps them, on int8's grid."""
    peak = float(np.abs(kernel).max()) or 1.0
    if value_count(kernel) <= 2**bits:
        return Levels.of(8, peak / 127)
    sample = kernel.ravel()[:: max(1, kernel.size // 20_000)]
    options = [Levels.of(bits, peak * share / 2 ** (bits - 1)) for share in np.geomspace(0.1, 1.1, 25)]
    errors = [np.square(np.clip(np.round(sample / o.scale), o.low, o.high) * o.scale - sample).sum() for o in options]
    return options[int(np.argmin(errors))]


class RoundedKernel(Kernel):
    """A kernel rounded in the forward pass, with gradients passed straight through. Zeros stay zero, and if `shared`,
    equal weights stay equal."""

    def __init__(self, layer: Layer, value: np.ndarray, levels: Mapping[str, Levels], shared: bool) -> None:
        super().__init__(layer, value)
        self._inner = (SharedKernel if shared else Kernel)(layer, value)
        self._levels, self._nonzero = levels[layer.name], tf.constant(value != 0, tf.float32)
        self.value, self.spread = self._inner.value, float(np.median(self._levels.scale))

    def read(self) -> tf.Tensor:
        exact, levels = self._inner.read() * self._nonzero, self._levels
        rounded = tf.clip_by_value(tf.round(exact / levels.scale), levels.low, levels.high) * levels.scale
        return tf.stop_gradient(rounded) + (exact - tf.stop_gradient(exact))
