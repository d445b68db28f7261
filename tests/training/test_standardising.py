from dataclasses import replace

import numpy as np
import pytest

from compress.graph.forward import activations
from compress.graph.operators.layers import Depthwise
from compress.models.architectures import new_detector
from compress.system.framework import tf
from compress.tasks.convdet.task import ConvDet
from compress.training.depthwise import depthwise
from compress.training.network import Network
from compress.training.standardising import initialised, standards


@pytest.fixture(scope="module")
def model(narrow, examples):
    task = ConvDet(narrow.task.classes, ((20, 20), (50, 40)))
    model = new_detector("mobilenetv4", task, narrow.input_size, 1, strides=(8, 16))
    return initialised(model, examples[:4], model.kernels)


def test_new_layers_start_at_unit_size_and_heads_start_quiet(model, examples):
    values = activations(model, examples[:4])
    assert values["blocks.3.5.pw_exp"].std() == pytest.approx(1, abs=0.1)
    for name in model.outputs:
        assert values[name].std((0, 1, 2)) == pytest.approx(0.25, abs=0.03)


def test_standards_change_nothing_that_a_network_computes(model, examples):
    plain, standard = Network(model), Network(model, standards=standards(model, examples[:4]))
    for ours, theirs in zip(standard(examples[:2]), plain(examples[:2]), strict=True):
        assert np.allclose(ours, theirs, atol=1e-3)
    assert np.allclose(standard.model().biases["blocks.1.1"], model.biases["blocks.1.1"], atol=1e-5)


def test_a_step_follows_the_size_of_what_a_layer_reads(model, examples):
    louder = replace(model, normalisation=model.normalisation._replace(std=model.normalisation.std / 10))
    louder = louder.with_weights({"conv_stem": model.kernels["conv_stem"] / 10})
    usual, scaled = (standards(each, examples[:4])["conv_stem"].size for each in (model, louder))
    assert np.allclose(scaled, usual / 10, rtol=1e-2)


@pytest.mark.parametrize("stride", [1, 2])
@pytest.mark.parametrize("padding", ["same", "valid"])
@pytest.mark.parametrize("side", [3, 5])
def test_our_depthwise_gradients_are_tensorflows(stride, padding, side):
    rng, node = np.random.default_rng(0), Depthwise("layer", ("x",), stride, padding)
    operands = [tf.constant(rng.normal(size=each), tf.float32) for each in ((2, 9, 12, 4), (side, side, 1, 4), (4,))]
    found = []
    for forward in (lambda *each: depthwise(node, *each), lambda *each: node.forward(tf, *each)):
        with tf.GradientTape() as tape:
            tape.watch(operands)
            loss = tf.reduce_sum(tf.sin(forward(*operands)))
        found.append(np.concatenate([loss, *tape.gradient(loss, operands)], None))
    assert np.allclose(*found, atol=1e-3)
