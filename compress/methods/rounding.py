"""A whole model on rate-distortion levels: one pass of statistics, and then any size in a second or two."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from compress.graph.channels import sparsest_last
from compress.graph.model import Model
from compress.methods.calibrate import calibrated
from compress.methods.clustering import Clusterer
from compress.methods.compensation import Weights
from compress.methods.equalise import rescale, sensitivity_gains
from compress.methods.rate_distortion import Rounder
from compress.methods.settings import DEFAULTS, MethodSettings
from compress.methods.statistics import LayerStatistics, Moments
from compress.training.kernels import KernelMaker, PartlyFrozenKernel

_OPEN_SHARE = 0.1  # of the weights, at the end of the model, whose λ a correction leaves open


class Rounding:
    """`examples` are training pictures for the statistics, or those statistics. `pictures` are whole ones, for the
    activations' ranges. With `clusters`, kernels share that many values, placed freely, in place of even levels."""

    def __init__(
        self,
        model: Model,
        examples: np.ndarray | LayerStatistics,
        pictures: Sequence[np.ndarray],
        bits: int,
        settings: MethodSettings = DEFAULTS,
        clusters: int | None = None,
    ) -> None:
        statistics = examples if isinstance(examples, LayerStatistics) else LayerStatistics(model, examples, settings)
        gains = sensitivity_gains(model, statistics.sensitivity, settings)
        self._model = calibrated(rescale(model, gains), pictures, settings)
        self._statistics, self._bits, self._settings, self._clusters = (
            statistics.follow({}, gains),
            bits,
            settings,
            clusters,
        )
        self._rounders = {name: self._rounder(each) for name, each in self._statistics.moments(self._model).items()}
        self._statistics.forget_moments()
        finest = (rounder.finest(self._model.kernels[name]) for name, rounder in self._rounders.items())
        self.least_lambda = min(filter(None, finest))  # A lower one buys nothing. An unsure detector's is very low.
        self._begun = lru_cache(1)(self._with_scales)

    def _rounder(self, moments: Moments) -> Rounder:
        if self._clusters:
            return Clusterer(moments, self._clusters, self._settings)
        return Rounder(moments, self._bits, self._settings)

    def _with_scales(self, lambda_: float) -> dict[str, Weights]:
        kernels, biases = self._model.kernels, self._model.biases
        return {name: rounder.begun(kernels[name], biases[name], lambda_) for name, rounder in self._rounders.items()}

    def at(self, lambda_: float) -> Model:
        """Each layer rounded on its own, when a bit is worth `lambda_` of loss."""
        return sparsest_last(self.settled(self._model, lambda_, lambda_))

    def corrected(self, lambda_: float) -> Callable[[float], Model]:
        """Each layer rounded after a refit to the errors of those before it, which takes a pass over the examples.

        The last layers are refitted but not yet rounded. Their λ is left open, for fitting a size closely.
        """
        layers, last, left_open = {}, {}, self._last_layers()

        def fit(name: str, kernel: np.ndarray, bias: np.ndarray, moments: Moments) -> tuple[np.ndarray, np.ndarray]:
            rounder, kept = self._rounder(moments), self._model.kernels[name] != 0

            def rounded(own: float) -> Weights:
                return rounder(rounder.begun(kernel, bias, own), own, kept=kept)

            if name in left_open:
                last[name] = rounded
                return kernel, bias
            layers[name] = rounded(lambda_)
            return layers[name][:2]

        self._statistics.reconstructed(self._model, fit)
        return lambda own: sparsest_last(self._assembled(layers | {name: at(own) for name, at in last.items()}))

    def _last_layers(self) -> set[str]:
        names, kernels = set(self._model.last_layers), self._model.kernels
        for layer in reversed(self._model.layers):
            if sum(kernels[name].size for name in names) < _OPEN_SHARE * self._model.parameters:
                names.add(layer.name)
        return names

    def begun(self, lambda_: float) -> Model:
        """With the scales for `lambda_`, but no weight on a level yet. It is the start for `settled`."""
        return self._assembled(self._begun(lambda_))

    def settled(self, model: Model, begun_at: float, lambda_: float, done: float = 0.0, share: float = 1.0) -> Model:
        """With the first `share` of every layer rounded, and the other weights moved to make up for that. The first
        `done` of it is rounded already. The scales and levels are those of the λ that it was `begun_at`."""
        layers = {}
        for name, begun in self._begun(begun_at).items():
            layer = begun._replace(kernel=model.kernels[name], bias=model.biases[name])
            layers[name] = self._rounders[name](layer, lambda_, done, share)
        return self._assembled(layers)

    def frozen(self, share: float) -> KernelMaker:
        """For training only what `settled` has not yet rounded."""
        return partial(PartlyFrozenKernel, frozen={name: each.first(share) for name, each in self._rounders.items()})

    def _assembled(self, layers: Mapping[str, Weights]) -> Model:
        kernels = {name: layer.kernel for name, layer in layers.items()}
        biases = {name: layer.bias for name, layer in layers.items()}
        scales = {name: layer.scales for name, layer in layers.items()}
        stored = {name: tuple((scale if np.ptp(scale) else scale[:1]).tolist()) for name, scale in scales.items()}
        return replace(self._model.with_weights(kernels, biases), scales=stored, ranges=self._model.ranges)
