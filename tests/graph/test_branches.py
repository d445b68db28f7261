from dataclasses import replace

import numpy as np
import pytest

from compress.graph.channels import branches_by_group, kept_channels, with_channels
from compress.graph.cost import storage
from compress.graph.forward import activations
from compress.graph.model import Model
from compress.graph.node import INPUT
from compress.graph.operators.activations import Relu
from compress.graph.operators.arithmetic import Add
from compress.graph.sketch import Sketch
from compress.methods.channel_pruning import kept_after, ranked_blocks, removal_order, reranked, slimmed
from compress.methods.statistics import LayerStatistics
from compress.models.architectures import new_detector
from compress.tasks.convdet.task import ConvDet
from compress.tasks.task import Task

PIXELS = np.random.default_rng(0).integers(0, 256, (32, 16, 16, 3), np.uint8)


def residual_net(after_sum=None):
    net, rng = Sketch((16, 16)), np.random.default_rng(0)
    x = net.conv("stem", INPUT, 3, 16)
    for name in "abc":
        hidden = net.depthwise(f"{name}/spread", net.conv(f"{name}/expand", x, 1, 24), 3)
        x = net.add(Add(name, (x, net.conv(f"{name}/project", hidden, 1, 16, activation=None))))
    x = net.add(after_sum("after", (x,))) if after_sum else x
    output = net.conv("out", x, 1, 6, activation=None)
    kernels, biases = net.random_weights(rng)
    biases = {name: rng.normal(0, 0.5, len(bias)) for name, bias in biases.items()}
    return Model(tuple(net.nodes), (output,), (16, 16), Task(), kernels, biases).in_float()


def output_of(model):
    return activations(model, PIXELS)["out"]


@pytest.mark.parametrize("gone", ["a", "b", "c", "ab", "ba", "abc"])
def test_a_branch_that_adds_only_a_constant_can_go_without_changing_the_outputs(gone):
    model = residual_net()
    model = model.with_weights({f"{name}/project": 0 * model.kernels[f"{name}/project"] for name in gone})
    shorter = with_channels(model, {f"{name}/expand": np.arange(0) for name in gone})
    assert len(shorter.layers) == len(shorter.kernels) == len(model.layers) - 3 * len(gone)
    assert np.allclose(output_of(shorter), output_of(model), atol=1e-4)


def test_branches_stay_if_nothing_could_take_over_their_constant():
    assert not branches_by_group(residual_net(Relu))
    assert set(branches_by_group(replace(residual_net(), outputs=("out", "b")))) == {"c/expand"}


def test_slimming_takes_the_branch_that_does_least_before_any_other():
    model = residual_net()
    model = model.with_weights({"b/project": model.kernels["b/project"] / 100})
    statistics = LayerStatistics(model, PIXELS)
    moments = statistics.moments(model)
    order = removal_order(model, ranked_blocks(model, moments), 1)
    steps = (kept_after(model, order[:count]) for count in range(len(order)))
    chosen = next(kept for kept in steps if not all(map(len, kept.values())))
    thin = statistics.follow(kept_channels(model, chosen), {}).reconstructed(slimmed(model, moments, chosen))
    assert {name.partition("/")[0] for name in thin.kernels} == {"stem", "a", "c", "out"}
    assert np.abs(output_of(thin) - output_of(model)).mean() < 0.03 * output_of(model).std()


def test_ranked_anew_a_trunk_is_worth_less_once_its_readers_have_gone():
    model = residual_net()
    statistics = LayerStatistics(model, PIXELS)
    order = removal_order(model, ranked_blocks(model, statistics.moments(model)), 1)
    again = reranked(model, statistics, order, 1, 1)
    first, later = (sum(each.loss for each in removals if each.group == "stem") for removals in (order, again))
    assert later < first
    assert reranked(model, statistics, order, 1, storage(model) / 2) == order


def test_every_residual_block_of_the_default_detector_can_go():
    model = new_detector("mobilenetv4", ConvDet(("a",), ((8, 8), (32, 32))), (64, 64), strides=(8, 16))
    assert len(branches_by_group(model)) == 13
