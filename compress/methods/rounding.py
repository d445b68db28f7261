"""A whole detector on priced levels: one pass of statistics, and then any size in a second or two."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from compress.methods.calibrate import calibrated
from compress.methods.channels import sparsest_last
from compress.methods.priced import Rounder, equalising_gains
from compress.methods.probe import Moments, Probe
from compress.methods.rescale import rescale
from compress.models.detector import Detector
from compress.models.graph import scale_groups


class Rounding:
    """`examples` are training pictures for the statistics, and `pictures` whole ones for the activations' ranges."""

    def __init__(self, detector: Detector, examples: np.ndarray, pictures: Sequence[np.ndarray], bits: int) -> None:
        probe = Probe(detector, examples)
        gains = equalising_gains(probe.sensitivity, scale_groups(detector.graph))
        self._detector, self._probe = calibrated(rescale(detector, gains), pictures), probe.follow({}, gains)
        self._bits = bits
        self._rounders = {
            name: Rounder(self._detector.kernels[name], self._detector.biases[name], moments, bits)
            for name, moments in self._probe.moments(self._detector).items()
        }

    def at(self, price: float) -> Detector:
        """Each layer rounded on its own, when a bit is worth `price` of loss."""
        return self._assembled({name: rounder(price) for name, rounder in self._rounders.items()})

    def corrected(self, price: float) -> Callable[[float], Detector]:
        """Each layer rounded after a refit to the errors of those before it, which takes a pass over the examples.

        Nothing depends on how the head is rounded, so its price is left open, for fitting a size closely.
        """
        rounders, layers = {}, {}

        def fit(name: str, kernel: np.ndarray, bias: np.ndarray, moments: Moments) -> tuple[np.ndarray, np.ndarray]:
            rounders[name] = Rounder(kernel * (self._detector.kernels[name] != 0), bias, moments, self._bits)
            layers[name] = rounders[name](price)
            return layers[name][:2]

        head = self._probe.sweep(self._detector, fit).graph[-1].name
        return lambda head_price: self._assembled(layers | {head: rounders[head](head_price)})

    def _assembled(self, layers: Mapping[str, tuple[np.ndarray, np.ndarray, np.ndarray]]) -> Detector:
        kernels, biases, steps = ({name: layer[i] for name, layer in layers.items()} for i in range(3))
        stored = {name: tuple((step if np.ptp(step) else step[:1]).tolist()) for name, step in steps.items()}
        rounded = self._detector.with_weights(kernels, biases)
        return sparsest_last(replace(rounded, steps=stored, ranges=self._detector.ranges))
