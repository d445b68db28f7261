"""Second-order statistics: how much the task suffers from a change to each layer.

A change D [inputs, out] to a layer costs about trace(D' covariance D fisher), the Kronecker-factored Fisher information
(K-FAC) of Martens and Grosse (2015). No labels are used.
"""

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace

import numpy as np
import scipy.linalg

from compress.graph.forward import forward, normalised, plain_step, run_nodes
from compress.graph.model import Model
from compress.graph.node import INPUT, Node, Shape
from compress.graph.operators.layers import Dense, Layer
from compress.graph.tied import tied_names
from compress.methods.settings import DEFAULTS, MethodSettings
from compress.system.framework import tf
from compress.system.progress import bar

_BATCH_PIXELS, _MOST_IN_BATCH = 800_000, 8
_POSITIONS_AT_ONCE = 512
_KEPT_BYTES = 1_000_000_000  # of activations, between one layer and the next
_SENSITIVITY_FLOOR = 1e-3  # of the layer's mean
_MOST_COVARIANCES = 6912**2  # of one layer. A wider one's inputs are taken in blocks.
_MOST_DENSE_BLOCK = 1024  # A dense layer sees one position a picture, too few to tell more.


@dataclass(frozen=True)
class Moments:
    """Of one layer. The inputs of a group are the patch that its kernel covers, flattened as the kernel is."""

    mean: np.ndarray  # [groups, inputs]
    covariance: np.ndarray  # [groups, inputs, inputs], damped
    fisher: np.ndarray  # [out, out], damped
    in_blocks: bool = False  # the first axis is not of groups, but of runs of a wide layer's inputs

    @property
    def sensitivity(self) -> np.ndarray:
        return self.fisher.diagonal()

    def followed(self, read: np.ndarray, gain: np.ndarray, channels: int, fisher: np.ndarray) -> Moments:
        """Once the layer has only those it `read` of its input `channels`, times their `gain`. It is not in blocks."""
        groups, count = self.mean.shape
        if groups > 1:  # Whole groups go, if any.
            own = np.unique(read * groups // channels)
            mean, covariance, taps = self.mean[own], self.covariance[own], count * groups // channels
        else:
            rows = (np.arange(0, count, channels)[:, None] + read).ravel()
            mean, covariance, taps = self.mean[:, rows], self.covariance.take(rows, 1).take(rows, 2), count // channels
        gain = np.tile(gain.reshape(len(mean), -1), taps)
        return Moments(mean * gain, covariance * gain[:, None] * gain[..., None], fisher)

    def shift(self, change: np.ndarray) -> np.ndarray:
        """[out]: what a `change` of the kernel adds to the outputs, on average."""
        mean = self.mean.reshape(1, -1) if self.in_blocks else self.mean
        return (mean[:, None] @ by_group(change, len(mean))).ravel()

    def blocks(self) -> list[tuple[slice, Moments]]:
        """Rows of the flattened kernel, with their moments. Blocks are taken not to vary together."""
        if not self.in_blocks:
            return [(slice(None), self)]
        count, size = self.mean.shape
        parts = (Moments(self.mean[i : i + 1], self.covariance[i : i + 1], self.fisher) for i in range(count))
        return [(slice(i * size, (i + 1) * size), part) for i, part in enumerate(parts)]


def by_group(kernel: np.ndarray, groups: int) -> np.ndarray:
    """A kernel as [groups, inputs, a group's outputs]."""
    return kernel.reshape(math.prod(kernel.shape[:3]), groups, -1).swapaxes(0, 1)


@dataclass(frozen=True)
class _Sampled:
    """Where in one batch a layer is watched."""

    positions: np.ndarray  # among the pixels of its output
    weight: np.ndarray
    output: np.ndarray  # [positions, out]


Fit = Callable[[str, np.ndarray, np.ndarray, Moments], tuple[np.ndarray, np.ndarray]]


class LayerStatistics:
    """A model watched on `pixels` [n, height, width, 3], at the positions that matter to its task."""

    def __init__(self, model: Model, pixels: np.ndarray, settings: MethodSettings = DEFAULTS) -> None:
        size = min(max(round(_BATCH_PIXELS / math.prod(pixels.shape[1:3])), 2), _MOST_IN_BATCH)
        self._batches = (
            np.split(pixels[: len(pixels) // size * size], len(pixels) // size) if len(pixels) > size else [pixels]
        )
        self._settings = settings
        self._sampled: dict[str, list[_Sampled]] = {layer.name: [] for layer in model.layers}
        self._fisher = {name: np.zeros((len(model.biases[name]),) * 2) for name in self._sampled}
        self._turned: dict[str, tuple[np.ndarray, np.ndarray]] = {}  # the channels and gains since `follow`
        self._sources = {layer.name: layer.inputs[0] for layer in model.layers}
        self._widths = {layer.name: model.shapes[layer.inputs[0]][-1] for layer in model.layers}
        self._moments: dict[str, Moments] = {}
        rng, count = np.random.default_rng(0), sum(map(len, self._batches))
        watched = {layer.name: self._batches_for(model, layer) for layer in model.layers}
        squares = dict.fromkeys(self._sampled, 0.0)
        gradients = tf.function(lambda batch, seed: _gradients(model, batch, seed), autograph=False)
        for number, batch in enumerate(bar("measuring sensitivity", self._batches)):
            found = gradients(batch, tf.constant([0, number]))
            for layer in model.layers:
                output, by_position, by_channel = map(np.asarray, found[layer.name])
                self._fisher[layer.name] += by_channel / count
                squares[layer.name] += np.square(by_position / count, dtype=float).sum()
                if number < watched[layer.name]:
                    wanted = positions_wanted(model, layer) / watched[layer.name]
                    positions, weight = _drawn(by_position**settings.position_power, wanted, rng)
                    self._sampled[layer.name].append(_Sampled(positions, weight, output[positions]))
        for name, fisher in self._fisher.items():
            own = fisher.diagonal() + _SENSITIVITY_FLOOR * fisher.diagonal().mean() + 1e-20
            positions = fisher.trace() ** 2 / (squares[name] + 1e-60)  # Kish's effective sample size
            fisher *= settings.output_coupling * positions / (positions + settings.coupling_doubt * len(fisher))
            np.fill_diagonal(fisher, own)
            fisher *= settings.last_layer_excess if name in model.last_layers else 1

    def _batches_for(self, model: Model, layer: Layer) -> int:
        """How many a layer's inputs are watched on. Only one with few positions in a picture needs them all."""
        pictures, height, width, _ = self._batches[0].shape
        usual = min(self._settings.statistics_pixels // (height * width) + 2, self._settings.most_examples)
        spare = 4 * max(pictures * len(self._batches) / usual, 1)  # More examples than usual are given for variety.
        needed = spare * positions_wanted(model, layer) / math.prod(model.shapes[layer.name][:-1])
        return min(math.ceil(max(usual, needed) / pictures), len(self._batches))

    @property
    def sensitivity(self) -> dict[str, np.ndarray]:
        return {name: fisher.diagonal() for name, fisher in self._fisher.items()}

    def follow(self, kept: Mapping[str, np.ndarray], gains: Mapping[str, np.ndarray]) -> LayerStatistics:
        """Those of the same model with only the `kept` channels of some layers, or those scaled by `gains`."""
        other = copy(self)
        other._turned, other._fisher, other._widths, other._moments = {}, {}, {}, {}
        for name, fisher in self._fisher.items():
            channels, gain = kept.get(name, slice(None)), np.float32(gains.get(name, 1.0))
            sources, gained = self._turned.get(name, (np.arange(len(fisher)), np.ones(len(fisher), np.float32)))
            other._turned[name] = sources[channels], gained[channels] * gain
            other._fisher[name] = fisher[channels][:, channels] / np.multiply.outer(gain, gain)
            source, width = self._sources[name], self._widths[name]
            other._widths[name] = len(read := kept.get(source, np.arange(width)))
            if len(read) and name in self._moments and not self._moments[name].in_blocks:
                read_gain = gains.get(source, np.ones(len(read), np.float32))
                other._moments[name] = self._moments[name].followed(read, read_gain, width, other._fisher[name])
        return other

    def watching(self, model: Model) -> LayerStatistics:
        """For a refit toward `model`, which has the watched one's channels and nearly its sensitivity."""
        other = copy(self)
        other._turned, other._moments, other._sampled = {}, {}, {name: [] for name in self._sampled}
        for number, batch in enumerate(bar("measuring layers", self._batches)):
            values = forward(model, batch)
            for name, sampled in self._sampled.items():
                if number < len(sampled):
                    rows = np.asarray(values[name]).reshape(-1, values[name].shape[-1])
                    other._sampled[name].append(replace(sampled[number], output=rows[sampled[number].positions]))
        return other

    def moments(self, model: Model) -> dict[str, Moments]:
        """They are measured once, and `follow` carries them along."""
        inputs = _Inputs(model, self._batches)
        for layer in bar("measuring layers", [layer for layer in model.layers if layer.name not in self._moments]):
            self._moments[layer.name] = self._measured(layer, inputs, with_errors=False)[0]
        return {layer.name: self._moments[layer.name] for layer in model.layers}

    def forget_moments(self) -> None:
        """They are large, and a refit measures its own."""
        self._moments = {}

    def reconstructed(self, model: Model, fit: Fit = lambda _, kernel, bias, __: (kernel, bias)) -> Model:
        """Layer-wise reconstruction: refits each by least squares to give what the watched model's gave, from what the
        layers before it now give, and then lets `fit` change it. Zeros are for `fit` to keep.

        A layer whose kernel is shared gets only a new bias.
        """
        inputs, tied = _Inputs(model, self._batches), tied_names(model)
        for layer in bar("refitting layers", model.layers):
            kernel, bias = model.weights_of(layer)
            moments, mean_error, pull = self._measured(layer, inputs)
            bias = bias + mean_error.ravel()
            if not (moments.in_blocks or layer.name in tied):  # Each block would make up for the same error.
                change = solve_positive(moments.covariance, pull)
                kernel = kernel + change.swapaxes(0, 1).reshape(kernel.shape)
                bias = bias - (moments.mean[:, None] @ change).ravel()
            kernel, bias = fit(layer.name, kernel, bias, moments)
            inputs.model = inputs.model.with_weights({layer.name: kernel}, {layer.name: bias})
        return inputs.model

    def _measured(
        self, layer: Layer, inputs: _Inputs, with_errors: bool = True
    ) -> tuple[Moments, np.ndarray, np.ndarray]:
        """A layer's moments, its mean error [groups, 1, out], and the covariance of its inputs with that error."""
        (kernel, bias), sampled = inputs.model.weights_of(layer), self._sampled[layer.name]
        weights = by_group(kernel, groups := inputs.group_counts[layer.name])
        count, total = weights.shape[1], sum(float(each.weight.sum()) for each in sampled)
        size = _block_size(layer, kernel.shape) if groups == 1 else count
        channels, gain = self._turned.get(layer.name, (slice(None), np.float32(1)))
        mean, mean_error = np.zeros((groups, count), np.float32), np.zeros((groups, weights.shape[2]), np.float32)
        pull, crowding = np.zeros_like(weights), 0.0
        products = np.zeros((groups * count // size, size, size), np.float32)
        for patches, weight, output in _gathered(layer, kernel.shape, sampled, inputs.of(layer)):
            share, patches = (weight / total).astype(np.float32), _split(patches, groups)
            mean, crowding = mean + share @ patches, crowding + share @ share
            if with_errors:
                error = _split((output[:, channels] * gain - bias)[:, None], groups) - patches @ weights
                mean_error = mean_error + share @ error
                pull += patches.mT @ (error * share[:, None])
            patches *= np.sqrt(share)[:, None]
            _add_products(products, patches if size == count else _split(patches[0][:, None], len(products)), 1.0)
        mean_error = mean_error[:, None]
        pull, mean = pull - mean[..., None] * mean_error, mean.reshape(-1, size)
        _add_products(products, mean[:, None], -1.0)
        covariance = np.tril(products) + np.tril(products, -1).mT
        # Each input is damped by its own variance, so that the result does not depend on the channels' scales.
        diagonal = np.einsum("gii->gi", covariance)
        variance = np.maximum(diagonal, 0) + 1e-2 * mean**2
        dampening = self._settings.hessian_dampening + size * crowding / 8  # Few positions: lean on them less.
        diagonal += dampening * variance + self._settings.int8_noise * variance.mean() + 1e-12
        return Moments(mean, covariance, self._fisher[layer.name], size < count), mean_error, pull


def _gathered(
    layer: Layer, kernel: Shape, sampled: Sequence[_Sampled], inputs: Iterator[np.ndarray]
) -> Iterator[tuple[np.ndarray, ...]]:
    """Patches, weights and outputs, of enough batches at a time for a matrix product to be worth its start."""
    parts = []
    for number, (each, x) in enumerate(zip(sampled, inputs, strict=False), 1):
        parts.append((layer.patches(x, kernel, each.positions), each.weight, each.output))
        count = sum(len(part[1]) for part in parts)
        if count and (count >= _POSITIONS_AT_ONCE or number == len(sampled)):
            yield tuple(map(np.concatenate, zip(*parts, strict=True)))
            parts = []


def _block_size(layer: Layer, kernel: Shape) -> int:
    """How many inputs are in a block: all, or else whole taps, or else an equal part of one."""
    count, channels = math.prod(kernel[:3]), kernel[2]
    if count**2 <= _MOST_COVARIANCES:
        return count
    most = min(_MOST_COVARIANCES // count, _MOST_DENSE_BLOCK if isinstance(layer, Dense) else count)
    return max(n for n in range(1, most + 1) if count % n == 0 and (n % channels == 0 or channels % n == 0))


def solve_positive(matrices: np.ndarray, right: np.ndarray) -> np.ndarray:
    """For each group's positive definite matrix."""
    if len(matrices) > 1:
        return np.linalg.solve(matrices, right)
    return scipy.linalg.cho_solve(scipy.linalg.cho_factor(matrices[0].T), right[0])[None]


def _split(patches: np.ndarray, groups: int) -> np.ndarray:
    """[n, taps, channels] as [groups, n, a group's inputs]."""
    count, taps, _ = patches.shape
    return np.ascontiguousarray(patches.reshape(count, taps, groups, -1).transpose(2, 0, 1, 3)).reshape(
        groups, count, -1
    )


def _add_products(sums: np.ndarray, rows: np.ndarray, sign: float) -> None:
    """Adds rows' rows to at least the lower triangle of `sums`, for each group."""
    if len(sums) > 1:
        sums += sign * (rows.mT @ rows)
    else:
        scipy.linalg.blas.ssyrk(sign, rows[0].T, 1.0, sums[0].T, overwrite_c=True)


def positions_wanted(model: Model, layer: Layer) -> int:
    """Enough for the covariance of one group's inputs."""
    fewest = 8000 if model.group_count(layer) == 1 else 2000
    return min(max(24 * math.prod(model.kernels[layer.name].shape[:3]), fewest), 32000)


def _gradients(model: Model, pixels: tf.Tensor, seed: tf.Tensor) -> dict[str, tuple[tf.Tensor, ...]]:
    """Each layer's output [positions, out], the squared gradient there by position, and its products by channel."""
    with tf.GradientTape() as tape:
        tape.watch(pixels := tf.cast(pixels, tf.float32))
        values = forward(model, pixels)
        terms = model.task.fisher_terms(model, [values[name] for name in model.outputs])
        flat = tf.concat([tf.reshape(term, (-1,)) for term in terms], 0)
        # Random signs on the root of the loss's curvature give gradients whose squares average to its Fisher.
        total = tf.reduce_sum(flat * tf.sign(tf.random.stateless_normal(tf.shape(flat), seed)))
    outputs, found = {layer.name: values[layer.name] for layer in model.layers}, {}
    for name, gradient in tape.gradient(total, outputs, unconnected_gradients="zero").items():
        rows, output = (tf.reshape(x, (-1, outputs[name].shape[-1])) for x in (gradient, outputs[name]))
        found[name] = output, tf.reduce_sum(tf.square(rows), 1), tf.matmul(rows, rows, transpose_a=True)
    return found


def _drawn(weight: np.ndarray, count: float, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """About `count` positions, heavier ones more often, and weights that make up for that."""
    weight = weight + 1e-20
    chance = weight * (count / weight.sum())
    for _ in range(3):
        chance = np.minimum(chance * (count / np.minimum(chance, 1).sum()), 1)
    positions = np.flatnonzero(rng.random(len(weight)) < chance)
    return positions, weight[positions] / chance[positions]


class _Inputs:
    """Layers' inputs, batch by batch, while the layers change from first to last.

    Whenever the tensors that later nodes need fit in memory they are kept, and it works forward from them. A batch
    that does not fit starts further back for every layer, so room is made with bfloat16, which is finer than int8.
    """

    def __init__(self, model: Model, batches: list[np.ndarray]) -> None:
        self.model, self._batches = model, batches
        self.group_counts = {layer.name: model.group_count(layer) for layer in model.layers}
        self._places = {node.name: place for place, node in enumerate(model.nodes)}
        self._last_read = {name: place for place, node in enumerate(model.nodes) for name in node.inputs}
        self._kept: list[tuple[int, dict[str, tf.Tensor]]] = [(0, {}) for _ in batches]
        self._bytes = [0] * len(batches)

    def of(self, layer: Layer) -> Iterator[np.ndarray]:
        end, plain = self._places[layer.name], plain_step(self.model)

        def step(node: Node, inputs: list[tf.Tensor]) -> tf.Tensor:
            return plain(node, list(map(_widened, inputs)))

        for number, batch in enumerate(self._batches):
            start, kept = self._kept[number]
            values = run_nodes(self.model.nodes[start:end], dict(kept) or {INPUT: normalised(self.model, batch)}, step)
            needed = {name: x for name, x in values.items() if self._last_read.get(name, -1) >= end}
            if len(self._batches) * 4 * sum(x.shape.num_elements() for x in needed.values()) > _KEPT_BYTES:
                needed = {name: _narrowed(x) for name, x in needed.items()}
            size = sum(x.shape.num_elements() * x.dtype.size for x in needed.values())
            if sum(self._bytes) - self._bytes[number] + size <= _KEPT_BYTES:
                self._kept[number], self._bytes[number] = (end, needed), size
            yield np.asarray(_widened(values[layer.inputs[0]]))


def _narrowed(x: tf.Tensor) -> tf.Tensor:
    return tf.cast(x, tf.bfloat16) if x.dtype == tf.float32 else x


def _widened(x: tf.Tensor) -> tf.Tensor:
    return tf.cast(x, tf.float32) if x.dtype == tf.bfloat16 else x
