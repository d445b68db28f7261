"""TFMOT's collaborative recipe: pruning, sparsity-preserving clustering, and quantization-aware training that keeps
both. It learns from our mosaics, with our loss and a teacher, so that only the compression differs."""

import time
from collections.abc import Sequence

import numpy as np
from tensorflow_model_optimization.python.core.clustering.keras.experimental import cluster

from compress.budget.bench import Bench
from compress.data.batches import batches
from compress.framework import keras, tf, tfmot
from compress.lite.stock import completed, converted, int8_settings
from compress.models.assignment import Assigner, Targets
from compress.models.detector import Detector
from compress.models.graph import Conv, convs, walk
from compress.models.losses import training_loss
from compress.models.network import Network, normalised

_TIMED_STEPS = 8


def collaborative(bench: Bench, pictures: Sequence[np.ndarray], sparsity: float, clusters: int) -> bytes:
    detector, seconds, pruning = bench.balanced(bench.full), bench.length.seconds, tfmot.sparsity.keras
    model = as_keras(detector)
    steps = round(0.6 * seconds / _trained(model, detector, bench, 0, 0.0))
    schedule = pruning.PolynomialDecay(0.0, sparsity, 0, max(1, steps // 2), frequency=max(1, steps // 40))
    model = pruning.prune_low_magnitude(model, schedule)
    _trained(model, detector, bench, 0.6 * seconds, 2e-4, pruning.UpdatePruningStep())

    start = tfmot.clustering.keras.CentroidInitialization.KMEANS_PLUS_PLUS
    model = cluster.cluster_weights(pruning.strip_pruning(model), clusters, start, preserve_sparsity=True)
    _trained(model, detector, bench, 0.25 * seconds, 2e-5)

    quantization = tfmot.quantization.keras
    model = quantization.quantize_annotate_model(tfmot.clustering.keras.strip_clustering(model))
    model = quantization.quantize_apply(
        model, tfmot.experimental.combine.Default8BitClusterPreserveQuantizeScheme(True)
    )
    _trained(model, detector, bench, 0.15 * seconds, 1e-5)
    file = converted(lambda pixels: model(normalised(detector, pixels)), detector, **int8_settings(pictures))
    return completed(file, detector)


def as_keras(detector: Detector) -> keras.Model:
    """Of the stock layers that TFMOT knows, from normalised pixels to the head's three parts."""

    def conv(layer: Conv, x: tf.Tensor, channels: slice = slice(None)) -> tf.Tensor:
        kernel, bias = detector.kernels[layer.name][..., channels], detector.biases[layer.name][channels]
        made = keras.layers.Conv2D(
            len(bias), kernel.shape[:2], layer.stride, layer.padding, activation=layer.activation
        )
        x = made(x)
        made.set_weights([kernel, bias])
        return x

    picture, head = keras.Input((None, None, 3)), convs(detector.graph)[-1]
    features = walk(
        detector.graph[:-1],
        picture,
        conv,
        lambda pool, x: keras.layers.MaxPool2D(pool.size, pool.stride, pool.padding)(x),
        lambda _, parts: keras.layers.Concatenate()(parts),
    )[head.source]
    return keras.Model(picture, [conv(head, features, channels) for channels in detector.head().parts.values()])


def _trained(
    model: keras.Model, start: Detector, bench: Bench, seconds: float, rate: float, *callbacks: keras.callbacks.Callback
) -> float:
    """Adam, at a rate that falls to nothing by the clock. Gives the seconds that a step took."""
    recipe, teacher, optimizer = bench.recipe.for_trained(), Network(start), keras.optimizers.legacy.Adam(rate)
    head, hooks = start.head(recipe.augmentation.canvas), keras.callbacks.CallbackList(list(callbacks), model=model)

    @tf.function(autograph=False)
    def step(pixels: tf.Tensor, labels: tf.Tensor, boxes: tf.Tensor) -> None:
        taught, answering = teacher.call(pixels), tf.reduce_sum(tf.cast(labels >= 0, tf.float32))
        with tf.GradientTape() as tape:
            output = tf.concat(model(normalised(start, pixels), training=True), -1)
            loss = training_loss(recipe.loss, head, output, Targets(labels, boxes), taught) / (answering + 1)
        optimizer.minimize(loss, model.trainable_variables, tape=tape)

    hooks.on_train_begin()
    stream = batches(
        bench.mosaics, recipe, Assigner(head, recipe.anchors_per_object), round(seconds) * 10, range(recipe.batch)
    )
    step(*next(stream))  # Tracing is not counted, as it is not in ours.
    began, count = time.monotonic(), 0
    while (spent := time.monotonic() - began) < seconds or count < _TIMED_STEPS:
        optimizer.learning_rate = rate * max(0, 1 - spent / (seconds or 1))
        hooks.on_train_batch_begin(count)
        step(*next(stream))
        count += 1
    hooks.on_epoch_end(0)
    return spent / count
