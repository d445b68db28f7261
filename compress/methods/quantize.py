"""Rounding each weight to the nearest level, and training through that rounding (Jacob et al. 2018)."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from compress.methods.cluster import SharedKernel
from compress.models.network import Kernel
from compress.system.framework import tf


@dataclass(frozen=True)
class Levels:
    """Whole multiples of `step`, from `low` to `high`."""

    step: np.ndarray  # one, or one for each output channel
    low: int
    high: int

    @staticmethod
    def of(bits: int, step: ArrayLike) -> "Levels":
        return Levels(np.array(step, np.float32, ndmin=1), max(-127, -(2 ** (bits - 1))), 2 ** (bits - 1) - 1)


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
    errors = [np.square(np.clip(np.round(sample / o.step), o.low, o.high) * o.step - sample).sum() for o in options]
    return options[int(np.argmin(errors))]


class RoundedKernel(Kernel):
    """A kernel rounded in the forward pass, with gradients passed straight through. Zeros stay zero, and if `shared`,
    equal weights stay equal."""

    def __init__(self, name: str, value: np.ndarray, levels: Mapping[str, Levels], shared: bool) -> None:
        super().__init__(value)
        self._inner = SharedKernel(name, value) if shared else Kernel(value)
        self._levels, self._nonzero = levels[name], tf.constant(value != 0, tf.float32)
        self.value, self.spread = self._inner.value, float(np.median(self._levels.step))

    def read(self) -> tf.Tensor:
        exact, levels = self._inner.read() * self._nonzero, self._levels
        rounded = tf.clip_by_value(tf.round(exact / levels.step), levels.low, levels.high) * levels.step
        return tf.stop_gradient(rounded) + (exact - tf.stop_gradient(exact))


class HeldKernel(Kernel):
    """A kernel whose `held` inputs [height × width × in] keep their weights, as do its zeros."""

    def __init__(self, name: str, value: np.ndarray, held: Mapping[str, np.ndarray]) -> None:
        super().__init__(value)
        self._start, self._held = (
            tf.constant(value),
            tf.constant(held[name].reshape(*value.shape[:3], 1) | (value == 0)),
        )

    def read(self) -> tf.Tensor:
        return tf.where(self._held, self._start, self.value)
