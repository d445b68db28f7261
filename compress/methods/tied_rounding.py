"""Rounding a kernel that several layers share: once, for what all of them would lose."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from compress.graph.model import Model
from compress.graph.tied import peaks
from compress.methods.compensation import Weights
from compress.methods.rate_distortion import Rounder
from compress.methods.statistics import Moments

_GAINS_AN_OCTAVE = 64  # Finer ones would cost bytes in the file's scales, and change nothing.


class TiedRounder:
    def __init__(
        self, model: Model, names: Sequence[str], moments: Mapping[str, Moments], rounder: Callable[[Moments], Rounder]
    ) -> None:
        self._model, self._kernel = model, model.kernels[names[0]]
        self._moments = {name: moments[name] for name in names}
        self._gains = {name: peaks(model.kernels[name]) / peaks(self._kernel) for name in names}
        self._rounder = rounder(_pooled(self._moments, self._gains))

    @property
    def finest(self) -> float:
        return self._rounder.finest(self._kernel)

    def __call__(self, lambda_: float) -> dict[str, Weights]:
        """By layer. All have the same integers."""
        begun = self._rounder.begun(self._kernel, np.zeros_like(self._kernel[0, 0, 0]), lambda_)
        shared, layers = self._rounder(begun, lambda_), {}
        for name, exact in self._gains.items():
            gain = np.exp2(np.round(np.log2(exact) * _GAINS_AN_OCTAVE) / _GAINS_AN_OCTAVE)
            kernel = shared.kernel * gain
            bias = self._model.biases[name] + self._moments[name].shift(self._model.kernels[name] - kernel)
            layers[name] = shared._replace(kernel=kernel, bias=bias, scales=shared.scales * gain)
        return layers


def _pooled(moments: Mapping[str, Moments], gains: Mapping[str, np.ndarray]) -> Moments:
    """Of the first layer's kernel. Each layer's inputs count by how much its outputs matter."""
    first = next(iter(moments.values()))
    groups = 1 if first.in_blocks else len(first.mean)
    fishers = np.array([each.fisher * np.outer(gains[name], gains[name]) for name, each in moments.items()])
    weights = fishers.diagonal(0, 1, 2).reshape(len(moments), groups, -1).sum(2)
    shares = (weights / weights.sum(0))[..., None, None].astype(np.float32)
    covariance = (shares * np.array([each.covariance for each in moments.values()])).sum(0)
    return Moments(np.zeros_like(first.mean), covariance, fishers.sum(0), first.in_blocks)
