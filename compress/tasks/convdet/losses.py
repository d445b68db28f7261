"""Detection losses. Each is a sum over a batch, which training divides by the number of answering anchors."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from compress.data import boxes as geometry
from compress.system.framework import tf
from compress.tasks.convdet.assignment import BACKGROUND, Targets
from compress.tasks.convdet.head import Head, decode

_LABEL_WEIGHT_BESIDE_TEACHER = 0.3


class _Matched(NamedTuple):
    """The head's output beside its targets. All but the first two are of the answering anchors alone."""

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
    """Answering anchors should be as confident as their `grade`, and their boxes and classes count by `weight`."""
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
    sureness = tf.sigmoid(m.confidence)
    answering = 5 * box_loss + m.class_loss + 75 / 20 * tf.square(tf.gather(sureness, m.index) - m.quality)
    background = tf.reduce_mean(tf.boolean_mask(tf.square(sureness), m.labels == BACKGROUND))
    return tf.reduce_sum(answering) + 100 * background * tf.cast(tf.maximum(tf.size(m.index), 1), tf.float32)


def yolo_loss(head: Head, output: tf.Tensor, targets: Targets) -> tf.Tensor:
    """YOLO's squared errors (Redmon et al. 2016). Of a cell's boxes, the one that now fits its object best answers."""
    m, per_cell = _match(head, output, targets), len(head.anchors)
    quality = tf.reshape(m.quality, (-1, per_cell))
    answers = tf.reshape(tf.one_hot(tf.argmax(quality, 1), per_cell), (-1,))
    centre = (geometry.centres(m.boxes) - geometry.centres(m.wanted)) / head.centre_grid()[1].astype(np.float32)
    root, wanted_root = (tf.sqrt(geometry.sizes(boxes) / head.input_size + 1e-6) for boxes in (m.boxes, m.wanted))
    box_loss = tf.reduce_sum(tf.square(centre) + tf.square(root - wanted_root), 1)
    class_loss = tf.reduce_sum(tf.square(tf.nn.softmax(m.logits) - tf.one_hot(m.classes, head.classes)), 1)
    sureness = tf.sigmoid(m.confidence)
    own = tf.gather(sureness, m.index)
    answering = 5 * box_loss + class_loss + tf.square(own - m.quality)
    idle = tf.reduce_sum(tf.boolean_mask(sureness, m.labels == BACKGROUND) ** 2) + tf.reduce_sum((1 - answers) * own**2)
    return per_cell * (tf.reduce_sum(answers * answering) + 0.5 * idle)  # Every box of a cell counts as answering.


Loss = Callable[[Head, tf.Tensor, Targets], tf.Tensor]
LOSSES: dict[str, Loss] = {"quality": quality_loss, "aligned": aligned_loss, "paper": paper_loss, "yolo": yolo_loss}


def distillation_loss(head: Head, output: tf.Tensor, taught: tf.Tensor) -> tf.Tensor:
    """How far `output` is from a teacher's: confidence everywhere, and the rest where the teacher sees something."""
    (logits, confidence, offsets), (their_logits, their_confidence, their_offsets) = (
        head.split(each, tf) for each in (output, taught)
    )
    sureness, odds = tf.sigmoid(their_confidence), tf.nn.softmax(their_logits)
    entropy = tf.nn.sigmoid_cross_entropy_with_logits
    confidence_loss = entropy(sureness, confidence) - entropy(sureness, their_confidence)
    class_loss = tf.reduce_sum(odds * (tf.nn.log_softmax(their_logits) - tf.nn.log_softmax(logits)), 1)
    box_loss = tf.reduce_sum(tf.sqrt(tf.square(offsets - their_offsets) + 1e-4) - 1e-2, 1)
    return tf.reduce_sum(confidence_loss + tf.square(sureness) * (class_loss + 3 * box_loss))


def training_loss(name: str, head: Head, output: tf.Tensor, targets: Targets, taught: tf.Tensor | None) -> tf.Tensor:
    """The named loss, and if there is a teacher, mostly the distance from that."""
    own = LOSSES[name](head, output, targets)
    return own if taught is None else _LABEL_WEIGHT_BESIDE_TEACHER * own + distillation_loss(head, output, taught)
