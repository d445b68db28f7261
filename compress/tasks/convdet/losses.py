"""Detection losses. Each is a sum over a batch, which training divides by the number of positive anchors."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from compress.data import boxes as geometry
from compress.data.mosaic import Example
from compress.errors import InputError
from compress.system.framework import tf
from compress.tasks.convdet.assignment import BACKGROUND, Assigner, Targets, by_cell
from compress.tasks.convdet.head import Head, decode, in_a_row
from compress.tasks.task import Tensors
from compress.training.recipe import Recipe

LABEL_WEIGHT_BESIDE_TEACHER = 0.3
BOX_CURVATURE = 25.0  # An offset wrong by 0.05 is then about as bad as a confidence logit wrong by 0.4.
# On pictures that it was trained on, a detector is so sure of classes that they would seem to cost nothing.
CLASS_TEMPERATURE = 4.0


class _Matched(NamedTuple):
    """The head's output beside its targets. All but the first two are of the positive anchors alone."""

    confidence: tf.Tensor  # [anchors in the batch]
    labels: tf.Tensor
    index: tf.Tensor
    classes: tf.Tensor
    logits: tf.Tensor
    offsets: tf.Tensor
    boxes: tf.Tensor
    wanted: tf.Tensor
    anchor_centres: tf.Tensor
    anchor_sizes: tf.Tensor
    quality: tf.Tensor  # IoU of the predicted box, without gradient

    @property
    def class_loss(self) -> tf.Tensor:
        return tf.nn.sparse_softmax_cross_entropy_with_logits(self.classes, self.logits)


def _match(head: Head, output: tf.Tensor, targets: Targets) -> _Matched:
    logits, confidence, offsets = head.split(output, tf)
    labels = tf.reshape(targets.labels, (-1,))
    index = tf.where(labels >= 0)[:, 0]
    centre, size = (tf.gather(t, index % head.anchor_count) for t in head.anchors_at(np.arange(head.anchor_count)))
    offsets, wanted = tf.gather(offsets, index), tf.gather(tf.reshape(targets.boxes, (-1, 4)), index)
    boxes = tf.concat(decode(offsets[:, :2], offsets[:, 2:], centre, size, tf), 1)
    classes, logits = tf.gather(labels, index), tf.gather(logits, index)
    quality = tf.stop_gradient(geometry.iou(boxes, wanted, tf))
    return _Matched(confidence, labels, index, classes, logits, offsets, boxes, wanted, centre, size, quality)


def quality_loss(head: Head, output: tf.Tensor, targets: Targets) -> tf.Tensor:
    """GIoU for boxes, cross-entropy for classes, and quality focal loss (Li et al. 2020) for confidence."""
    m = _match(head, output, targets)
    return _graded(m, m.quality, 1.0)


def aligned_loss(head: Head, output: tf.Tensor, targets: Targets) -> tf.Tensor:
    """`quality_loss`, with an object's anchors sharing it by how well they already answer (Feng et al. 2021).

    It needs a detector that has learnt something, and about twice the anchors for each object, since few stay.
    """
    m = _match(head, output, targets)
    picture = tf.cast(m.index // head.anchor_count, tf.float32)[:, None]
    objects, owner = tf.raw_ops.UniqueV2(x=tf.concat([m.wanted, picture], 1), axis=[0])

    def best(values: tf.Tensor) -> tf.Tensor:
        return tf.gather(tf.math.unsorted_segment_max(values, owner, tf.shape(objects)[0]), owner)

    merit = tf.stop_gradient(tf.sigmoid(tf.gather(m.confidence, m.index))) ** 0.5 * m.quality**4 + 1e-9
    share = merit / best(merit)
    return 2 * _graded(m, share * best(m.quality), share)


def _graded(m: _Matched, grade: tf.Tensor, weight: tf.Tensor | float) -> tf.Tensor:
    """Positive anchors should be as confident as their `grade`, and their boxes and classes count by `weight`."""
    wanted = tf.scatter_nd(m.index[:, None], grade, tf.shape(m.confidence, tf.int64))
    focal = tf.nn.sigmoid_cross_entropy_with_logits(wanted, m.confidence) * (tf.sigmoid(m.confidence) - wanted) ** 2
    counted = tf.cast((m.labels >= 0) | (m.labels == BACKGROUND), tf.float32)
    box_loss = 1 - geometry.giou(m.boxes, m.wanted, tf)
    return tf.reduce_sum(weight * (2.5 * box_loss + m.class_loss)) + 2 * tf.reduce_sum(focal * counted)


def paper_loss(head: Head, output: tf.Tensor, targets: Targets) -> tf.Tensor:
    """SqueezeDet's own, weighted as in its authors' code, which divides the 75 by its batch of 20."""
    m = _match(head, output, targets)
    shift = (geometry.centres(m.wanted) - m.anchor_centres) / m.anchor_sizes
    stretch = tf.math.log(geometry.sizes(m.wanted) / m.anchor_sizes)
    box_loss = tf.reduce_sum(tf.square(m.offsets - tf.concat([shift, stretch], 1)), 1)
    objectness = tf.sigmoid(m.confidence)
    positive = 5 * box_loss + m.class_loss + 75 / 20 * tf.square(tf.gather(objectness, m.index) - m.quality)
    background = tf.reduce_mean(tf.boolean_mask(tf.square(objectness), m.labels == BACKGROUND))
    return tf.reduce_sum(positive) + 100 * background * tf.cast(tf.maximum(tf.size(m.index), 1), tf.float32)


def yolo_loss(head: Head, output: tf.Tensor, targets: Targets) -> tf.Tensor:
    """YOLO's squared errors (Redmon et al. 2016). Of a cell's boxes, the one that now fits its object best answers."""
    m, per_cell = _match(head, output, targets), head.per_cell
    quality = tf.reshape(m.quality, (-1, per_cell))
    answers = tf.reshape(tf.one_hot(tf.argmax(quality, 1), per_cell), (-1,))
    centre = (geometry.centres(m.boxes) - geometry.centres(m.wanted)) / head.centre_grid()[1].astype(np.float32)
    root, wanted_root = (tf.sqrt(geometry.sizes(boxes) / head.input_size + 1e-6) for boxes in (m.boxes, m.wanted))
    box_loss = tf.reduce_sum(tf.square(centre) + tf.square(root - wanted_root), 1)
    class_loss = tf.reduce_sum(tf.square(tf.nn.softmax(m.logits) - tf.one_hot(m.classes, head.classes)), 1)
    objectness = tf.sigmoid(m.confidence)
    own = tf.gather(objectness, m.index)
    positive = 5 * box_loss + class_loss + tf.square(own - m.quality)
    idle = tf.reduce_sum(tf.boolean_mask(objectness, m.labels == BACKGROUND) ** 2) + tf.reduce_sum(
        (1 - answers) * own**2
    )
    return per_cell * (tf.reduce_sum(answers * positive) + 0.5 * idle)  # Every box of a cell counts as positive.


Loss = Callable[[Head, tf.Tensor, Targets], tf.Tensor]
LOSSES: dict[str, Loss] = {"quality": quality_loss, "aligned": aligned_loss, "paper": paper_loss, "yolo": yolo_loss}


def distillation_loss(head: Head, output: tf.Tensor, taught: tf.Tensor) -> tf.Tensor:
    """How far `output` is from a teacher's: confidence everywhere, and the rest where the teacher sees something."""
    (logits, confidence, offsets), (their_logits, their_confidence, their_offsets) = (
        head.split(each, tf) for each in (output, taught)
    )
    objectness, odds = tf.sigmoid(their_confidence), tf.nn.softmax(their_logits)
    entropy = tf.nn.sigmoid_cross_entropy_with_logits
    confidence_loss = entropy(objectness, confidence) - entropy(objectness, their_confidence)
    class_loss = tf.reduce_sum(odds * (tf.nn.log_softmax(their_logits) - tf.nn.log_softmax(logits)), 1)
    box_loss = tf.reduce_sum(tf.sqrt(tf.square(offsets - their_offsets) + 1e-4) - 1e-2, 1)
    return tf.reduce_sum(confidence_loss + tf.square(objectness) * (class_loss + 3 * box_loss))


def fisher_terms(head: Head, output: tf.Tensor) -> tf.Tensor:
    """The outputs, each times the root of the loss's curvature in it."""
    logits, confidence, offsets = head.split(output, tf)
    objectness = tf.stop_gradient(tf.sigmoid(confidence)[:, None])
    odds = tf.stop_gradient(tf.nn.softmax(logits / CLASS_TEMPERATURE))
    centred = logits - tf.reduce_sum(odds * logits, 1, keepdims=True)
    roots = [tf.sqrt(objectness * (1 - objectness)) * confidence[:, None], objectness * tf.sqrt(odds) * centred]
    return tf.concat([*roots, objectness * BOX_CURVATURE**0.5 * offsets], 1)


class DetectionObjective:
    """The recipe's loss, and if there is a teacher, mostly the distance from that."""

    def __init__(self, head: Head, recipe: Recipe) -> None:
        if recipe.loss == "yolo" and head.coarser_grids:
            raise InputError("--loss=yolo is for a head of one scale, and this one has several. Leave it out.")
        self._head, self._loss = head, LOSSES[recipe.loss]
        self._assign = partial(by_cell, head) if recipe.loss == "yolo" else Assigner(head, recipe.anchors_per_object)

    def targets(self, example: Example) -> Sequence[np.ndarray]:
        return self._assign(example.boxes, example.labels)

    def loss(self, outputs: Tensors, targets: Tensors, taught: Tensors | None) -> tuple[tf.Tensor, tf.Tensor]:
        output, wanted = in_a_row(outputs, tf), Targets(*targets)
        loss = self._loss(self._head, output, wanted)
        if taught is not None:
            loss = LABEL_WEIGHT_BESIDE_TEACHER * loss + distillation_loss(self._head, output, in_a_row(taught, tf))
        return loss, tf.reduce_sum(tf.cast(wanted.labels >= 0, tf.float32))
