"""The terms of an outside model's loss, in TensorFlow. Each has the batch first."""

from collections.abc import Sequence

import numpy as np

from compress.data.boxes import sizes
from compress.graph.forward import plain_step, run_nodes
from compress.graph.model import Model
from compress.lite.tail import tail_of
from compress.system.framework import tf
from compress.tasks.outside.task import drop_in_of
from compress.tasks.task import Tensors

xp = tf.experimental.numpy
RIVALS = 100  # Only about so many of a picture's anchors can become detections.
LEAST_FLOOR = 0.2  # Scores fade below this, about where apps stop showing them.
BOX_CURVATURE = 10.0  # of the loss, as a sure box's edge moves by the box's size
OTHER_CLASSES = 0.3  # the curvature in a sure anchor's logits, over all classes together
_TINY = 1e-9
_NEGLECTED = 1e-4  # of the Fisher information, beyond each end of an output's range
_HEADROOM = 1.3  # A range is seen on a few pictures.


def ends_of(model: Model, outputs: Tensors) -> list[tf.Tensor]:
    """What the tail makes of the body's `outputs`."""
    task, named = drop_in_of(model), dict(zip(model.outputs, outputs, strict=True))
    tail = tail_of(task.shell)
    given = {source: named[joint] for source, joint in zip(tail.sources, task.joints, strict=True) if joint}
    values = run_nodes(tail.nodes, given, plain_step(tail.model))
    return [values[name] for name in tail.ends]


def weighed(model: Model, outputs: Tensors, guide: Tensors) -> list[tf.Tensor]:
    task, ends = drop_in_of(model), ends_of(model, outputs)
    guides = list(map(tf.stop_gradient, ends if guide is outputs else ends_of(model, guide)))
    guarded = [place for place, name in enumerate(model.outputs) if name not in task.joints]
    return [*task.weighed(ends, guides), *(against_spread(outputs[i], tf.stop_gradient(guide[i])) for i in guarded)]


def against_spread(x: tf.Tensor, guide: tf.Tensor) -> tf.Tensor:
    return x * tf.math.rsqrt(tf.math.reduce_variance(guide) * np.prod(guide.shape[1:], dtype=np.float32) + _TINY)


def of_classes(probabilities: tf.Tensor) -> tf.Tensor:
    """The squared change of this is the Fisher information of a choice among classes."""
    return 2 * tf.sqrt(tf.nn.relu(probabilities) + _TINY)


def of_detections(scores: tf.Tensor, boxes: tf.Tensor, objectness: tf.Tensor) -> list[tf.Tensor]:
    """`scores` [batch, anchors, classes], and `boxes` [batch, anchors, n] in units of their own size.

    A score counts as in `of_classes`, but fades below those of its picture's rivals. A detector has a hundred thousand
    low scores, which together would outweigh the few that anyone sees. Where there is an object, every class's logit
    counts a little. Otherwise a class that these pictures lack would lose all its weights.
    """
    best = tf.reduce_max(objectness, -1)
    floor = tf.maximum(tf.math.top_k(best, min(RIVALS, best.shape[1])).values[:, -1:, None], LEAST_FLOOR)
    weight = best[..., None] ** 2 * tf.math.rsqrt(best[..., None] ** 2 + floor**2)
    logits = (OTHER_CLASSES / scores.shape[-1]) ** 0.5 * weight * tf.math.log(tf.nn.relu(scores) + _TINY)
    return [2 * tf.sqrt(tf.sqrt(tf.square(scores) + floor**2)), BOX_CURVATURE**0.5 * weight * boxes, logits]


def sides(boxes: tf.Tensor) -> tf.Tensor:
    """The width or the height that goes with each edge."""
    size = tf.abs(sizes(boxes))
    return tf.tile(size + 0.05 * tf.reduce_mean(size), (1, 1, 2))


def typical_size(values: tf.Tensor, objectness: tf.Tensor) -> tf.Tensor:
    """The length of an anchor's values, where the scores are high. It stands in for a box's size."""
    weight = tf.reduce_max(objectness, -1) ** 2 + _TINY**2
    return tf.sqrt(tf.reduce_sum(weight * tf.reduce_sum(values**2, -1)) / tf.reduce_sum(weight) + _TINY)


def joint_ranges(model: Model, batches: Sequence[Tensors]) -> dict[str, tuple[float, float]]:
    """Those that a quantized tail has. A float one's are cut to the values that the loss depends on."""
    task = drop_in_of(model)
    stored, ranges = tail_of(task.shell).stored, {}
    spans = {name: stored.range(index) for name, index in zip(task.joints[1:], stored.inputs[1:], strict=True)}
    squares = [] if all(spans.values()) else [_squared_gradients(model, batch) for batch in batches]
    for name, span in spans.items():
        place = model.outputs.index(name)
        ranges[name] = span or _range_of([each[place] for each in batches], [each[place] for each in squares])
    return ranges


def _squared_gradients(model: Model, batch: Tensors) -> list[np.ndarray]:
    with tf.GradientTape() as tape:
        tape.watch(outputs := list(map(tf.constant, batch)))
        terms = weighed(model, outputs, outputs)
        signed = [term * tf.sign(tf.random.stateless_normal(term.shape, (0, i))) for i, term in enumerate(terms)]
    return [np.square(each) for each in tape.gradient(signed, outputs, unconnected_gradients="zero")]


def _range_of(values: Sequence[np.ndarray], weights: Sequence[np.ndarray]) -> tuple[float, float]:
    counts, edges = np.histogram(np.concatenate(values), 4096, weights=np.concatenate(weights, dtype=float) + 1e-30)
    first, last = np.searchsorted(np.cumsum(counts) / counts.sum(), [_NEGLECTED, 1 - _NEGLECTED])
    return _HEADROOM * min(float(edges[first]), 0.0), _HEADROOM * max(float(edges[last + 1]), 1e-3)
