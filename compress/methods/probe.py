"""Second-order statistics: how much the detections suffer from a change to each layer.

A change D [inputs, out] to a layer costs about trace(D' covariance D fisher), the Kronecker-factored Fisher information
of Martens and Grosse (2015). No labels are used.
"""

from collections.abc import Callable, Iterator, Mapping
from copy import copy
from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg

from compress.models.detector import Detector
from compress.models.graph import INPUT, Concat, Conv, bottlenecks, convs
from compress.models.network import activated, convolve, forward, normalised, pooled
from compress.system.framework import tf
from compress.tasks.convdet.head import Head

_BATCH = 8
_BOX_CURVATURE = 25.0  # An offset wrong by 0.05 is then about as bad as a confidence logit wrong by 0.4.
_SOFTENING = 4.0
_DAMPING = 0.01
_INT8_NOISE = 2e-3  # of the mean variance: about what rounding the activations adds to every input
_COUPLING = 0.9  # how far the measured correlation between outputs is trusted
_HEAD_EXCESS = 2.0  # Each of the head's outputs matters at places of its own, so it loses more than the factors say.
_TEMPER = 0.5  # Places are weighted by this power of their sensitivity: at 1, a few objects would decide everything.


@dataclass(frozen=True)
class Moments:
    """Of one layer. Its inputs are the patch that the kernel covers, flattened as the kernel is."""

    mean: np.ndarray  # [inputs]
    covariance: np.ndarray  # [inputs, inputs], damped
    fisher: np.ndarray  # [out, out], damped

    @property
    def sensitivity(self) -> np.ndarray:
        return self.fisher.diagonal()


@dataclass(frozen=True)
class _Places:
    """Where in one batch a layer is watched."""

    index: tuple[np.ndarray, ...]  # picture, row, column
    weight: np.ndarray
    output: np.ndarray  # [places, out], before the activation


Fit = Callable[[str, np.ndarray, np.ndarray, Moments], tuple[np.ndarray, np.ndarray]]


class Probe:
    """A detector watched on `pixels` [n, height, width, 3], at the places that matter to what it detects."""

    def __init__(self, detector: Detector, pixels: np.ndarray) -> None:
        self._batches = np.array_split(pixels, max(1, len(pixels) // _BATCH))
        self._places: dict[str, list[_Places]] = {name: [] for name in detector.kernels}
        self._fisher = {name: np.zeros((len(bias),) * 2) for name, bias in detector.biases.items()}
        rng, head = np.random.default_rng(0), detector.head(pixels.shape[2:0:-1])
        gradients = tf.function(lambda batch, seed: _gradients(detector, head, batch, seed), autograph=False)
        for number, batch in enumerate(self._batches):
            for name, (output, by_place, by_channel) in gradients(batch, tf.constant([0, number])).items():
                self._fisher[name] += by_channel.numpy() / len(pixels)
                wanted = np.clip(24 * np.prod(detector.kernels[name].shape[:3]), 8000, 32000) / len(self._batches)
                index, weight = _drawn(by_place.numpy() ** _TEMPER, wanted, rng)
                self._places[name].append(_Places(index, weight, np.asarray(output)[index]))
        for fisher in self._fisher.values():
            own = fisher.diagonal() + 1e-3 * fisher.diagonal().mean() + 1e-20
            fisher *= _COUPLING
            np.fill_diagonal(fisher, own)
        self._fisher[detector.graph[-1].name] *= _HEAD_EXCESS

    @property
    def sensitivity(self) -> dict[str, np.ndarray]:
        return {name: fisher.diagonal() for name, fisher in self._fisher.items()}

    def follow(self, kept: Mapping[str, np.ndarray], gains: Mapping[str, np.ndarray]) -> "Probe":
        """The probe for the same detector with only the `kept` channels of some layers, or those scaled by `gains`."""
        other = copy(self)
        other._places, other._fisher = {}, {}
        for name, places in self._places.items():
            channels, gain = kept.get(name, slice(None)), np.float32(gains.get(name, 1.0))
            other._places[name] = [replace(each, output=each.output[:, channels] * gain) for each in places]
            other._fisher[name] = self._fisher[name][channels][:, channels] / np.multiply.outer(gain, gain)
        return other

    def moments(self, detector: Detector) -> dict[str, Moments]:
        inputs = _Inputs(detector, self._batches)
        return {layer.name: self._measured(layer, inputs)[0] for layer in convs(detector.graph)}

    def sweep(self, detector: Detector, fit: Fit = lambda _, kernel, bias, __: (kernel, bias)) -> Detector:
        """Layer by layer: refits it by least squares to give what the watched detector's gave, from what the layers
        before it now give, and then lets `fit` change it."""
        inputs = _Inputs(detector, self._batches)
        for layer in convs(detector.graph):
            kernel, bias = detector.kernels[layer.name], detector.biases[layer.name]
            moments, mean_error, pull = self._measured(layer, inputs)
            change = scipy.linalg.cho_solve(scipy.linalg.cho_factor(moments.covariance), pull)
            kernel, bias = kernel + change.reshape(kernel.shape), bias + mean_error - moments.mean @ change
            kernel, bias = fit(layer.name, kernel, bias, moments)
            inputs.detector = inputs.detector.with_weights({layer.name: kernel}, {layer.name: bias})
        return inputs.detector

    def _measured(self, layer: Conv, inputs: "_Inputs") -> tuple[Moments, np.ndarray, np.ndarray]:
        """A layer's moments, the mean of its error [out], and the covariance of its inputs with that [inputs, out]."""
        kernel, bias = inputs.detector.kernels[layer.name], inputs.detector.biases[layer.name]
        weights, places = kernel.reshape(-1, len(bias)), self._places[layer.name]
        total = sum(float(each.weight.sum()) for each in places)
        mean, mean_error, pull = np.zeros(len(weights), np.float32), np.zeros_like(bias), np.zeros_like(weights)
        upper, crowding = np.zeros((len(weights),) * 2, np.float32, order="F"), 0.0
        for x, each in zip(inputs.of(layer.source), places, strict=True):
            patches, share = _patches(x, layer, kernel.shape, each.index), (each.weight / total).astype(np.float32)
            error = each.output - bias - patches @ weights
            mean, mean_error, crowding = mean + share @ patches, mean_error + share @ error, crowding + share @ share
            pull += patches.T @ (error * share[:, None])
            patches *= np.sqrt(share)[:, None]
            upper = scipy.linalg.blas.ssyrk(1.0, patches.T, 1.0, upper, overwrite_c=True)
        covariance = scipy.linalg.blas.ssyr(-1.0, mean, a=upper, overwrite_a=True)
        covariance += np.triu(covariance, 1).T
        # Each input is damped by its own variance, so that the result does not depend on the channels' scales.
        variance = np.maximum(covariance.diagonal(), 0) + 1e-2 * mean**2
        damping = _DAMPING + len(mean) * crowding / 8  # Few places for many inputs: lean on them less.
        covariance[np.diag_indices(len(mean))] += damping * variance + _INT8_NOISE * variance.mean() + 1e-12
        return Moments(mean, covariance.T, self._fisher[layer.name]), mean_error, pull - np.outer(mean, mean_error)


def _gradients(detector: Detector, head: Head, pixels: tf.Tensor, seed: tf.Tensor) -> dict[str, tuple[tf.Tensor, ...]]:
    """Each layer's output before its activation, the squared gradient there by place, and its products by channel."""
    outputs = {}

    def conv(layer: Conv, x: tf.Tensor) -> tf.Tensor:
        kernel, bias = detector.kernels[layer.name], detector.biases[layer.name]
        outputs[layer.name] = convolve(replace(layer, activation=None), x, kernel, bias)
        return activated(layer, outputs[layer.name])

    with tf.GradientTape() as tape:
        tape.watch(pixels := tf.cast(pixels, tf.float32))
        logits, confidence, offsets = head.split(forward(detector, pixels, conv)[detector.graph[-1].name], tf)
        sure = tf.stop_gradient(tf.sigmoid(confidence)[:, None])
        # Softened: on pictures that it was trained on a detector is so sure of classes that they seem to cost nothing.
        odds = tf.stop_gradient(tf.nn.softmax(logits / _SOFTENING))
        # Random signs on the root of the loss's curvature give gradients whose squares average to its Fisher.
        centred = logits - tf.reduce_sum(odds * logits, 1, keepdims=True)
        roots = [tf.sqrt(sure * (1 - sure)) * confidence[:, None], sure * tf.sqrt(odds) * centred]
        terms = tf.concat([*roots, sure * _BOX_CURVATURE**0.5 * offsets], 1)
        total = tf.reduce_sum(terms * tf.sign(tf.random.stateless_normal(tf.shape(terms), seed)))
    found = {}
    for name, gradient in tape.gradient(total, outputs).items():
        rows = tf.reshape(gradient, (-1, gradient.shape[3]))
        found[name] = outputs[name], tf.reduce_sum(tf.square(gradient), 3), tf.matmul(rows, rows, transpose_a=True)
    return found


def _drawn(weight: np.ndarray, count: float, rng: np.random.Generator) -> tuple[tuple[np.ndarray, ...], np.ndarray]:
    """About `count` places, heavier ones more often, and weights that make up for that."""
    weight = weight + 1e-20
    chance = weight * (count / weight.sum())
    for _ in range(3):
        chance = np.minimum(chance * (count / np.minimum(chance, 1).sum()), 1)
    index = np.nonzero(rng.random(weight.shape) < chance)
    return index, weight[index] / chance[index]


def _patches(x: np.ndarray, layer: Conv, kernel: tuple[int, ...], index: tuple[np.ndarray, ...]) -> np.ndarray:
    """What the kernel covers at each place: [places, inputs]."""
    spare = [max(0, -n % layer.stride + kernel[i] - layer.stride) for i, n in enumerate(x.shape[1:3])]
    if layer.padding == "same" and any(spare):
        x = np.pad(x, [(0, 0), *((n // 2, n - n // 2) for n in spare), (0, 0)])
    picture, row, column = (part[:, None, None] for part in index)
    rows, columns = row * layer.stride + np.arange(kernel[0])[:, None], column * layer.stride + np.arange(kernel[1])
    return x[picture, rows, columns].reshape(len(picture), -1)


class _Inputs:
    """Nodes' outputs, batch by batch, while the layers change from first to last.

    It keeps the latest bottleneck that is no larger than the pictures, and works forward from there.
    """

    def __init__(self, detector: Detector, batches: list[np.ndarray]) -> None:
        self.detector, self._batches = detector, batches
        self._nodes, self._bottlenecks = {node.name: node for node in detector.graph}, bottlenecks(detector.graph)
        self._kept: list[dict[str, tf.Tensor]] = [{} for _ in batches]

    def of(self, name: str) -> Iterator[np.ndarray]:
        for number, batch in enumerate(self._batches):
            x = self._output(name, batch, dict(self._kept[number]))
            if name in self._bottlenecks and np.prod(x.shape) <= 1.1 * batch.size:
                self._kept[number] = {name: x}
            yield np.asarray(x)

    def _output(self, name: str, batch: np.ndarray, known: dict[str, tf.Tensor]) -> tf.Tensor:
        if name in known:
            return known[name]
        if name == INPUT:
            return normalised(self.detector, batch)
        node = self._nodes[name]
        if isinstance(node, Concat):
            known[name] = tf.concat([self._output(source, batch, known) for source in node.sources], -1)
        elif isinstance(node, Conv):
            kernel, bias = self.detector.kernels[name], self.detector.biases[name]
            known[name] = convolve(node, self._output(node.source, batch, known), kernel, bias)
        else:
            known[name] = pooled(node, self._output(node.source, batch, known))
        return known[name]
