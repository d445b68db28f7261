"""A whole model on rate-distortion levels: one pass of statistics, and then any size in a second or two."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from compress.graph.channels import sparsest_last
from compress.graph.model import Model
from compress.methods.calibrate import calibrated
from compress.methods.equalise import rescale, sensitivity_gains
from compress.methods.rate_distortion import Rounder, Weights
from compress.methods.settings import DEFAULTS, MethodSettings
from compress.methods.statistics import LayerStatistics, Moments
from compress.training.kernels import KernelMaker, PartlyFrozenKernel


class Rounding:
    """`examples` are training pictures for the statistics, and `pictures` whole ones for the activations' ranges."""

    def __init__(
        self,
        model: Model,
        examples: np.ndarray,
        pictures: Sequence[np.ndarray],
        bits: int,
        settings: MethodSettings = DEFAULTS,
    ) -> None:
        statistics = LayerStatistics(model, examples, settings)
        gains = sensitivity_gains(model, statistics.sensitivity)
        self._model, self._statistics = (
            calibrated(rescale(model, gains), pictures, settings),
            statistics.follow({}, gains),
        )
        self._rounder = partial(Rounder, bits=bits, settings=settings)
        self._rounders = {name: self._rounder(each) for name, each in self._statistics.moments(self._model).items()}
        finest = (rounder.finest(self._model.kernels[name]) for name, rounder in self._rounders.items())
        self.least_lambda = min(filter(None, finest))  # A lower one buys nothing. An unsure detector's is very low.

    def at(self, lambda_: float) -> Model:
        """Each layer rounded on its own, when a bit is worth `lambda_` of loss."""
        return self.finished(self.begun(lambda_), lambda_)

    def corrected(self, lambda_: float) -> Callable[[float], Model]:
        """Each layer rounded after a refit to the errors of those before it, which takes a pass over the examples.

        Nothing depends on how the last layers are rounded, so their λ is left open, for fitting a size closely.
        """
        layers, last = {}, {}

        def fit(name: str, kernel: np.ndarray, bias: np.ndarray, moments: Moments) -> tuple[np.ndarray, np.ndarray]:
            rounder, kernel = self._rounder(moments), kernel * (self._model.kernels[name] != 0)

            def rounded(own: float) -> Weights:
                return rounder(Weights(kernel, bias, rounder.scales(kernel, own)), own)

            if name in self._model.last_layers:
                last[name] = rounded
                return kernel, bias
            layers[name] = rounded(lambda_)
            return layers[name][:2]

        self._statistics.reconstructed(self._model, fit)
        return lambda own: sparsest_last(self._assembled(layers | {name: at(own) for name, at in last.items()}))

    def begun(self, lambda_: float) -> Model:
        """With the scales for `lambda_`, but no weight on a level yet. It is the start for `settled` and `finished`."""
        kernels, biases = self._model.kernels, self._model.biases
        return self._assembled(
            {
                n: Weights(kernels[n], biases[n], rounder.scales(kernels[n], lambda_))
                for n, rounder in self._rounders.items()
            }
        )

    def settled(self, model: Model, lambda_: float, done: float, share: float) -> Model:
        """With the first `share` of every layer rounded, and the other weights moved to make up for that. The first
        `done` of it is rounded already."""
        layers = {}
        for name, rounder in self._rounders.items():
            kernel, bias = model.kernels[name], model.biases[name]
            scales = np.full(len(bias), model.scales[name], np.float32)
            layers[name] = rounder(Weights(kernel, bias, scales), lambda_, done, share)
        return self._assembled(layers)

    def finished(self, model: Model, lambda_: float, done: float = 0.0) -> Model:
        return sparsest_last(self.settled(model, lambda_, done, 1.0))

    def frozen(self, share: float) -> KernelMaker:
        """For training only what `settled` has not yet rounded."""
        return partial(PartlyFrozenKernel, frozen={name: each.first(share) for name, each in self._rounders.items()})

    def _assembled(self, layers: Mapping[str, Weights]) -> Model:
        kernels, biases, scales = ({name: layer[i] for name, layer in layers.items()} for i in range(3))
        stored = {name: tuple((scale if np.ptp(scale) else scale[:1]).tolist()) for name, scale in scales.items()}
        return replace(self._model.with_weights(kernels, biases), scales=stored, ranges=self._model.ranges)
