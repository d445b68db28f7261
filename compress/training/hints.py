"""Learning a teacher's features, whatever its layers and its head (FitNets, Romero et al. 2015).

A picture's boxes tell a step a few dozen numbers, and its features tens of thousands. A hint is a further output of
both models: the teacher's features in standard units, and the student's guess at them, by a 1×1 convolution.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from compress.graph.folding import pruned_to
from compress.graph.forward import activations
from compress.graph.model import Model
from compress.graph.node import Node
from compress.graph.operators.layers import Conv, Depthwise, Layer
from compress.graph.operators.spatial import AveragePool
from compress.system.framework import tf
from compress.training.standardising import moments

_PREFIX = "hint/"
_FINEST_STRIDE = 8
_WEIGHT = 10.0  # of the hints' mean squared error, beside the loss of one positive anchor
_RIDGE = 1e-2


def with_hints(student: Model, teacher: Model, pixels: np.ndarray) -> tuple[Model, Model]:
    """The student with its guesses after its own outputs, and the teacher with only what those should be."""
    own, theirs = _features(student), _features(teacher)
    pairs = [(own[stride], theirs[stride]) for stride in sorted(own.keys() & theirs.keys())]
    last, their_last = _read_by_head(student), _read_by_head(teacher)
    if factor := student.strides[last] // teacher.strides[their_last]:
        pooled = AveragePool(f"{_PREFIX}pooled", (their_last,), (factor, factor), (factor, factor))
        teacher, pairs = _with_node(teacher, pooled), [*pairs, (last, pooled.name)]
    seen, taught, names = activations(student, pixels), activations(teacher, pixels), list[str]()
    for source, their_source in pairs:
        if seen[source].shape[:-1] != taught[their_source].shape[:-1]:  # One of the models does not pad.
            continue
        names.append(name := f"{_PREFIX}{len(names)}")
        mean, deviation = moments(taught[their_source])
        teacher = _with_layer(teacher, Depthwise(name, (their_source,)), 1 / deviation[None], -mean / deviation)
        wanted = (taught[their_source] - mean) / deviation
        student = _with_layer(student, Conv(name, (source,)), *_regression(seen[source], wanted))
    return replace(student, outputs=(*student.outputs, *names)), pruned_to(teacher, names)


def without_hints(model: Model) -> Model:
    outputs = [name for name in model.outputs if not name.startswith(_PREFIX)]
    return model if len(outputs) == len(model.outputs) else pruned_to(model, outputs)


def hint_loss(guesses: Sequence[tf.Tensor], wanted: Sequence[tf.Tensor]) -> tf.Tensor:
    errors = [tf.reduce_mean(tf.square(guess - each)) for guess, each in zip(guesses, wanted, strict=True)]
    return _WEIGHT * tf.reduce_mean(errors)


def _features(model: Model) -> dict[int, str]:
    """By stride, the backbone's last tensor."""
    found: dict[int, str] = {}
    body = (node.name for node in model.nodes if node.name in model.strides and node.name not in model.outputs)
    for stride, (*_, last) in groupby(body, model.strides.__getitem__):
        if stride >= _FINEST_STRIDE:
            found.setdefault(stride, last)
    return found


def _read_by_head(model: Model) -> str:
    """By the coarsest."""
    return next(node.inputs[0] for node in model.nodes if node.name == model.outputs[-1])


def _with_node(model: Model, node: Node) -> Model:
    return replace(model, nodes=(*model.nodes, node))


def _with_layer(model: Model, layer: Layer, weight: np.ndarray, bias: np.ndarray) -> Model:
    return _with_node(model, layer).with_weights({layer.name: weight[None, None]}, {layer.name: bias})


def _regression(features: np.ndarray, wanted: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The weight and bias that come nearest to `wanted`, whose mean is 0. With few positions they stay small."""
    mean, deviation = moments(features)
    rows = ((features - mean) / deviation).reshape(-1, len(mean))
    ridge = (_RIDGE * len(rows) + len(mean)) * np.eye(len(mean))
    weight = np.linalg.solve(rows.T @ rows + ridge, rows.T @ wanted.reshape(len(rows), -1)) / deviation[:, None]
    return weight, -mean @ weight
