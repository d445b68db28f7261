"""TFMOT's collaborative recipe: pruning, sparsity-preserving clustering, and quantization-aware training that keeps
both. It learns from our mosaics, with our loss, a teacher and rates scaled to each layer,
so that only the compression differs."""

import sys
import time
from collections.abc import Callable
from functools import partial
from importlib import import_module
from unittest import mock

import numpy as np

from compress.budget.context import Context
from compress.graph.forward import normalised, run_nodes
from compress.graph.model import Model
from compress.graph.node import INPUT
from compress.system.framework import model_optimization, tf
from compress.tasks.convdet.file import with_parts
from compress.tasks.convdet.stock import completed, converted, int8_settings
from compress.training.batches import batches
from compress.training.fine_tuner import FineTuner
from compress.training.network import Network
from compress.training.optimizers import Adam, flattened

tfmot, keras = model_optimization()
cluster = import_module("tensorflow_model_optimization.python.core.clustering.keras.experimental.cluster")
quant_ops = import_module("tensorflow_model_optimization.python.core.quantization.keras.quant_ops")

EARLY_LAYERS = 7  # They hold 1% of the weights and suffer most, so every peer leaves them at 8 bits.
_TIMED_STEPS = 8


def collaborative(context: Context, sparsity: float, clusters: int) -> bytes:
    """For a detector of one scale."""
    detector, tuner, pictures = (
        context.calibration.equalised(context.full),
        context.tuner,
        context.calibration.pictures(),
    )
    seconds, pruning = tuner.length.seconds, tfmot.sparsity.keras
    model = as_keras(detector)
    steps = round(0.6 * seconds / _trained(model, detector, tuner, 0, 0.0))
    schedule = pruning.PolynomialDecay(0.0, sparsity, 0, max(1, steps // 2), frequency=max(1, steps // 40))
    model = _wrapped(model, partial(pruning.prune_low_magnitude, pruning_schedule=schedule))
    _trained(model, detector, tuner, 0.6 * seconds, 6e-3, pruning.UpdatePruningStep())

    start = tfmot.clustering.keras.CentroidInitialization.KMEANS_PLUS_PLUS
    model = pruning.strip_pruning(model)
    model = _wrapped(model, lambda layer: cluster.cluster_weights(layer, clusters, start, preserve_sparsity=True))
    _trained(model, detector, tuner, 0.25 * seconds, 1e-3)

    quantization = tfmot.quantization.keras
    model = quantization.quantize_annotate_model(tfmot.clustering.keras.strip_clustering(model))
    model = quantization.quantize_apply(
        model, tfmot.experimental.combine.Default8BitClusterPreserveQuantizeScheme(True)
    )
    # Its ranges start at ±6 and take thousands of steps to find the activations, unless they forget faster.
    averaged = quant_ops.MovingAvgQuantize
    with mock.patch.object(quant_ops, "MovingAvgQuantize", lambda *a, **k: averaged(*a, **k | {"ema_decay": 0.9})):
        _trained(model, detector, tuner, 0.15 * seconds, 3e-4)
    file = converted(lambda pixels: model(normalised(detector, pixels)), detector, **int8_settings(pictures))
    return completed(file, detector)


def as_keras(detector: Model) -> keras.Model:
    """Of the stock layers that TFMOT knows, from normalised pixels to the head's three parts."""

    split, picture = with_parts(detector), keras.Input((None, None, 3))
    values = run_nodes(
        split.nodes,
        {INPUT: picture},
        lambda node, inputs: node.in_keras(keras.layers, *inputs, *split.weights_of(node)),
    )
    return keras.Model(picture, [values[name] for name in split.outputs])


def _wrapped(model: keras.Model, wrap: Callable[[keras.layers.Layer], keras.layers.Layer]) -> keras.Model:
    late = [layer for layer in model.layers if isinstance(layer, keras.layers.Conv2D)][EARLY_LAYERS:]
    return keras.models.clone_model(model, clone_function=lambda layer: wrap(layer) if layer in late else layer)


def _trained(
    model: keras.Model,
    start: Model,
    tuner: FineTuner,
    seconds: float,
    rate: float,
    *callbacks: keras.callbacks.Callback,
) -> float:
    """Adam, at a rate that falls to nothing by the clock. Gives the seconds that a step took."""
    recipe, teacher, variables = tuner.recipe.for_trained(), Network(start), model.trainable_variables
    rule = Adam([tuple(each.shape) for each in variables])
    sizes = [0.1 if "bias" in each.name else float(np.std(each)) for each in variables]
    objective, hooks = start.task.objective(start, recipe), keras.callbacks.CallbackList(list(callbacks), model=model)

    @tf.function(autograph=False)
    def step(pixels: tf.Tensor, labels: tf.Tensor, boxes: tf.Tensor, rate: tf.Tensor, count: tf.Tensor) -> tf.Tensor:
        taught = teacher(pixels)
        with tf.GradientTape() as tape:
            output = tf.concat(model(normalised(start, pixels), training=True), -1)
            total, positives = objective.loss([output], (labels, boxes), taught)
            loss = total / (positives + 1)
        gradients = tape.gradient(loss, variables, unconnected_gradients="zero")
        directions = rule.directions(flattened(gradients), count)
        for variable, size, direction in zip(variables, sizes, directions, strict=True):
            variable.assign_sub(rate * size * direction)
        return loss

    hooks.on_train_begin()
    stream = batches(tuner.mosaics, recipe, objective, round(seconds) * 10, range(recipe.batch))
    losses = [step(*next(stream), *tf.zeros(2))]  # Tracing is not counted, as it is not in ours.
    began = time.monotonic()
    while (spent := time.monotonic() - began) < seconds or len(losses) <= _TIMED_STEPS:
        now = rate * min(1, len(losses) / recipe.warmup) * max(0, 1 - spent / (seconds or 1))
        hooks.on_train_batch_begin(len(losses))
        losses.append(step(*next(stream), *tf.constant([now, float(len(losses))])))
    hooks.on_epoch_end(0)
    print(f"TFMOT: {len(losses)} steps, ending at a loss of {np.mean(losses[-_TIMED_STEPS:]):.2f}", file=sys.stderr)
    return spent / (len(losses) - 1)
