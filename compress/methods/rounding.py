"""A whole detector on priced levels: one pass of statistics, and then any size in a second or two."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from compress.methods.calibrate import calibrated
from compress.methods.channels import sparsest_last
from compress.methods.priced import Layer, Rounder, equalising_gains
from compress.methods.probe import Moments, Probe
from compress.methods.quantize import HeldKernel
from compress.methods.rescale import rescale
from compress.models.detector import Detector
from compress.models.graph import scale_groups
from compress.models.network import KernelMaker


class Rounding:
    """`examples` are training pictures for the statistics, and `pictures` whole ones for the activations' ranges."""

    def __init__(self, detector: Detector, examples: np.ndarray, pictures: Sequence[np.ndarray], bits: int) -> None:
        probe = Probe(detector, examples)
        gains = equalising_gains(probe.sensitivity, scale_groups(detector.graph))
        self._detector, self._probe = calibrated(rescale(detector, gains), pictures), probe.follow({}, gains)
        self._bits = bits
        self._rounders = {name: Rounder(each, bits) for name, each in self._probe.moments(self._detector).items()}
        finest = (rounder.finest(self._detector.kernels[name]) for name, rounder in self._rounders.items())
        self.least_price = min(filter(None, finest))  # A lower one buys nothing. An unsure detector's is very low.

    def at(self, price: float) -> Detector:
        """Each layer rounded on its own, when a bit is worth `price` of loss."""
        return self.finished(self.begun(price), price)

    def corrected(self, price: float) -> Callable[[float], Detector]:
        """Each layer rounded after a refit to the errors of those before it, which takes a pass over the examples.

        Nothing depends on how the head is rounded, so its price is left open, for fitting a size closely.
        """
        layers, latest = {}, list[Callable[[float], Layer]]()

        def fit(name: str, kernel: np.ndarray, bias: np.ndarray, moments: Moments) -> tuple[np.ndarray, np.ndarray]:
            rounder, kernel = Rounder(moments, self._bits), kernel * (self._detector.kernels[name] != 0)
            latest[:] = [lambda own: rounder(Layer(kernel, bias, rounder.steps(kernel, own)), own)]
            layers[name] = latest[0](price)
            return layers[name][:2]

        head = self._probe.sweep(self._detector, fit).graph[-1].name
        return lambda head_price: sparsest_last(self._assembled(layers | {head: latest[0](head_price)}))

    def begun(self, price: float) -> Detector:
        """With the steps for `price`, but no weight on them yet. It is the start for `settled` and `finished`."""
        kernels, biases = self._detector.kernels, self._detector.biases
        return self._assembled(
            {n: Layer(kernels[n], biases[n], rounder.steps(kernels[n], price)) for n, rounder in self._rounders.items()}
        )

    def settled(self, detector: Detector, price: float, done: float, share: float) -> Detector:
        """With the first `share` of every layer rounded, and the other weights moved to make up for that. The first
        `done` of it is rounded already."""
        layers = {}
        for name, rounder in self._rounders.items():
            kernel, bias = detector.kernels[name], detector.biases[name]
            steps = np.full(len(bias), detector.steps[name], np.float32)
            layers[name] = rounder(Layer(kernel, bias, steps), price, done, share)
        return self._assembled(layers)

    def finished(self, detector: Detector, price: float, done: float = 0.0) -> Detector:
        return sparsest_last(self.settled(detector, price, done, 1.0))

    def holding(self, share: float) -> KernelMaker:
        """For training only what `settled` has not yet rounded."""
        return partial(HeldKernel, held={name: rounder.first(share) for name, rounder in self._rounders.items()})

    def _assembled(self, layers: Mapping[str, Layer]) -> Detector:
        kernels, biases, steps = ({name: layer[i] for name, layer in layers.items()} for i in range(3))
        stored = {name: tuple((step if np.ptp(step) else step[:1]).tolist()) for name, step in steps.items()}
        return replace(self._detector.with_weights(kernels, biases), steps=stored, ranges=self._detector.ranges)
