"""Pruning by second-order loss: a weight becomes zero if that costs less than λ once the survivors have made up for it
(optimal brain surgeon, in the sequential form of SparseGPT, Frantar and Alistarh 2023). One λ holds for all layers."""

import numpy as np

from compress.graph.model import Model
from compress.methods.compensation import Choice, Compensator, Weights
from compress.methods.settings import DEFAULTS, MethodSettings
from compress.methods.statistics import LayerStatistics, Moments


class _KeepOrZero(Choice):
    def best(self, aim: np.ndarray, cost: np.ndarray) -> np.ndarray:
        return aim * (cost * aim * aim > 1)


class Pruning:
    """`examples` are training pictures for the statistics."""

    def __init__(self, model: Model, examples: np.ndarray, settings: MethodSettings = DEFAULTS) -> None:
        self._model, self._statistics = model, LayerStatistics(model, examples, settings)
        self._layers = {name: Compensator(each) for name, each in self._statistics.moments(model).items()}
        losses = (each.curvatures().ravel() * model.kernels[name].ravel() ** 2 for name, each in self._layers.items())
        self._losses = np.concatenate(list(losses))

    def lambda_for(self, sparsity: float) -> float:
        """About where this share of the weights that are left would go, if they were not moved."""
        return float(np.quantile(self._losses[self._losses > 0], sparsity))

    def at(self, lambda_: float) -> Model:
        """Each layer pruned on its own."""
        kernels, biases = {}, {}
        for name, compensator in self._layers.items():
            layer = _in_units(self._model.kernels[name], self._model.biases[name])
            kernels[name], biases[name], *_ = compensator.changed(layer, lambda_, lambda _: _KeepOrZero())
        return self._model.with_weights(kernels, biases)

    def corrected(self, pruned: Model) -> Model:
        """With the zeros of `pruned`, and each layer's survivors refitted to the errors of those before it too."""

        def fit(name: str, kernel: np.ndarray, bias: np.ndarray, moments: Moments) -> tuple[np.ndarray, np.ndarray]:
            kept = pruned.kernels[name] != 0
            return Compensator(moments).changed(_in_units(kernel, bias), 1.0, lambda _: Choice(), kept)[:2]

        return self._statistics.reconstructed(self._model, fit)


def _in_units(kernel: np.ndarray, bias: np.ndarray) -> Weights:
    return Weights(kernel, bias, np.ones_like(bias))
