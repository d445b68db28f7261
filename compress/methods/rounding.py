"""A whole model on rate-distortion levels: one pass of statistics, and then any size in a second or two."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from compress.graph.channels import sparsest_last
from compress.graph.model import Model
from compress.graph.tied import tied_layers, tied_names
from compress.methods.calibrate import calibrated
from compress.methods.clustering import Clusterer
from compress.methods.compensation import Weights
from compress.methods.equalise import rescale, sensitivity_gains
from compress.methods.rate_distortion import Rounder
from compress.methods.settings import DEFAULTS, MethodSettings
from compress.methods.statistics import LayerStatistics, Moments
from compress.methods.tied_rounding import TiedRounder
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
        moments, ties = self._statistics.moments(self._model), tied_layers(self._model)
        # A shared kernel is rounded whole and at once. A refit or training would give each layer its own.
        self._tied = tied_names(self._model)
        self._ties = [TiedRounder(self._model, [each.name for each in own], moments, self._rounder) for own in ties]
        self._rounders = {name: self._rounder(each) for name, each in moments.items() if name not in self._tied}
        self._statistics.forget_moments()
        finest = [rounder.finest(self._model.kernels[name]) for name, rounder in self._rounders.items()]
        finest += [rounder.finest for rounder in self._ties]
        self.least_lambda = min(filter(None, finest))  # A lower one buys nothing. An unsure detector's is very low.
        self._begun = lru_cache(1)(self._with_scales)

    def _rounder(self, moments: Moments) -> Rounder:
        if self._clusters:
            return Clusterer(moments, self._clusters, self._settings)
        return Rounder(moments, self._bits, self._settings)

    def _with_scales(self, lambda_: float) -> dict[str, Weights]:
        kernels, biases = self._model.kernels, self._model.biases
        begun = {name: rounder.begun(kernels[name], biases[name], lambda_) for name, rounder in self._rounders.items()}
        return begun | self._shared(lambda_)

    def _shared(self, lambda_: float) -> dict[str, Weights]:
        return {name: weights for rounder in self._ties for name, weights in rounder(lambda_).items()}

    def at(self, lambda_: float) -> Model:
        """Each layer rounded on its own, when a bit is worth `lambda_` of loss."""
        return sparsest_last(self.settled(self._model, lambda_, lambda_))

    def corrected(self, lambda_: float) -> Callable[[float], Model]:
        """Each layer rounded after a refit to the errors of those before it, which takes a pass over the examples.

        The last layers are refitted but not yet rounded. Their λ is left open, for fitting a size closely.
        """
        return self.finished(self._model, (), lambda_)

    def partly_corrected(self, layers: Collection[str], lambda_: float) -> Model:
        """With only these `layers` rounded. The others are refitted, and stay floats to be trained."""
        return self._assembled(self._refitted(self._model, (), layers, (), lambda_)[0])

    def finished(self, model: Model, done: Collection[str], lambda_: float) -> Callable[[float], Model]:
        """As `corrected`, for the layers that are not `done`. The refit is toward `model` as it is now."""
        left_open = self._last_layers(done)
        now = model.kernels.keys() - {*done, *left_open}
        return partial(self._closed, *self._refitted(model, done, now, left_open, lambda_))

    def roughly_finished(self, model: Model, done: Collection[str], lambda_: float) -> Model:
        """With no correction, which is enough to tell the size."""
        layers = {name: _weights(model, name) for name in model.kernels}
        return self._closed(layers, {name: self._rounders[name] for name in layers if name not in done}, lambda_)

    def _refitted(
        self, model: Model, done: Collection[str], now: Collection[str], left_open: Collection[str], lambda_: float
    ) -> tuple[dict[str, Weights], dict[str, Rounder]]:
        """Every layer's weights, and the rounders of those that are `left_open`."""
        layers, rounders = {}, {}
        fixed = self._shared(lambda_) | {name: _weights(model, name) for name in done}

        def fit(name: str, kernel: np.ndarray, bias: np.ndarray, moments: Moments) -> tuple[np.ndarray, np.ndarray]:
            if name in now and name not in fixed:
                layers[name] = self._rounded(name, self._rounder(moments), kernel, bias, lambda_)
            elif name in left_open:
                layers[name], rounders[name] = Weights(kernel, bias, np.ones(1)), self._rounder(moments)
            else:
                own = fixed.get(name) or Weights(kernel * self._kept(name), bias, np.ones(1))
                layers[name] = own._replace(bias=bias + moments.shift(kernel - own.kernel))
            return layers[name][:2]

        statistics = self._statistics if model is self._model else self._statistics.watching(model)
        statistics.reconstructed(model, fit)
        return layers, rounders

    def _kept(self, name: str) -> np.ndarray:
        return self._model.kernels[name] != 0

    def _rounded(self, name: str, rounder: Rounder, kernel: np.ndarray, bias: np.ndarray, lambda_: float) -> Weights:
        kept = self._kept(name)
        return rounder(rounder.begun(kernel * kept, bias, lambda_)._replace(kernel=kernel), lambda_, kept=kept)

    def _closed(self, layers: dict[str, Weights], rounders: Mapping[str, Rounder], lambda_: float) -> Model:
        last = {name: self._rounded(name, each, *layers[name][:2], lambda_) for name, each in rounders.items()}
        return sparsest_last(self._assembled(layers | last))

    @property
    def sensitivity(self) -> dict[str, np.ndarray]:
        return self._statistics.sensitivity

    def largest_layers(self, share: float) -> list[str]:
        """The fewest that hold that `share` of the weights before the last layers, whose refit mends the most.

        Those that share a kernel come on top.
        """
        kernels, last = self._model.kernels, self._model.last_layers
        sizes = {name: kernels[name].size for name in kernels if name not in last and name not in self._tied}
        names = sorted(sizes, key=lambda name: -sizes[name])
        held = np.cumsum([sizes[name] for name in names])
        return names[: int(np.searchsorted(held, share * sum(sizes.values()))) + 1] + sorted(self._tied)

    def _last_layers(self, done: Collection[str]) -> set[str]:
        names, kernels = set(self._model.last_layers) - self._tied, self._model.kernels
        for layer in reversed(self._model.layers):
            if (
                layer.name not in {*done, *self._tied}
                and sum(kernels[name].size for name in names) < _OPEN_SHARE * self._model.parameters
            ):
                names.add(layer.name)
        return names

    def begun(self, lambda_: float) -> Model:
        """With the scales for `lambda_`, but no weight on a level yet. It is the start for `settled`."""
        return self._assembled(self._begun(lambda_))

    def settled(self, model: Model, begun_at: float, lambda_: float, done: float = 0.0, share: float = 1.0) -> Model:
        """With the first `share` of every layer rounded, and the other weights moved to make up for that. The first
        `done` of it is rounded already. The scales and levels are those of the λ that it was `begun_at`."""
        layers = dict(self._begun(begun_at))
        for name, rounder in self._rounders.items():
            layer = layers[name]._replace(kernel=model.kernels[name], bias=model.biases[name])
            layers[name] = rounder(layer, lambda_, done, share)
        return self._assembled(layers)

    def frozen(self, share: float) -> KernelMaker:
        """For training only what `settled` has not yet rounded."""
        frozen = {name: np.ones(self._model.kernels[name][..., 0].size, bool) for name in self._tied}
        frozen |= {name: each.first(share) for name, each in self._rounders.items()}
        return partial(PartlyFrozenKernel, frozen=frozen)

    def _assembled(self, layers: Mapping[str, Weights]) -> Model:
        kernels = {name: layer.kernel for name, layer in layers.items()}
        biases = {name: layer.bias for name, layer in layers.items()}
        scales = {name: layer.scales for name, layer in layers.items()}
        stored = {name: tuple((scale if np.ptp(scale) else scale[:1]).tolist()) for name, scale in scales.items()}
        return replace(self._model.with_weights(kernels, biases), scales=stored, ranges=self._model.ranges)


def _weights(model: Model, name: str) -> Weights:
    return Weights(model.kernels[name], model.biases[name], np.array(model.scales[name]))
