from dataclasses import replace

import numpy as np
import pytest

from compress.lite.export import export
from compress.lite.inspection import download_bytes, layers_of
from compress.methods.channels import sparsest_last, with_channels
from compress.methods.priced import Layer, Rounder
from compress.methods.probe import Moments, Probe
from compress.methods.rescale import rescale, unit_gains
from compress.methods.rounding import Rounding
from compress.methods.slim import kept_after, ranked_blocks, removal_order, slimmed
from compress.models.network import Network
from compress.models.work import work
from compress.tasks.convdet.losses import distillation_loss


@pytest.fixture(scope="module")
def distance(trained, examples):
    """From `trained`, on examples that nothing was fitted to."""
    taught = Network(trained).call(examples[80:])
    return lambda other: float(distillation_loss(trained.head(), Network(other).call(examples[80:]), taught))


@pytest.fixture(scope="module")
def rounding(trained, examples):
    return Rounding(trained, examples[:80], list(examples[:8]), bits=6)


def test_rescaling_and_reordering_channels_change_nothing(trained, examples, distance):
    rng = np.random.default_rng(0)
    body = {name: len(bias) for name, bias in list(trained.biases.items())[:-1]}
    assert distance(rescale(trained, {name: rng.uniform(0.1, 9, n) for name, n in body.items()})) < 0.01
    assert distance(with_channels(trained, {name: rng.permutation(n) for name, n in body.items()})) < 0.01
    balanced = rescale(trained, unit_gains(trained, examples[:4]))
    assert np.square(Network(balanced).activations(examples[:4])["fire7"]).mean() == pytest.approx(1, rel=1e-3)


def test_ordering_puts_unread_channels_last(narrow):
    kernel = narrow.kernels["fire2/squeeze1x1"].copy()
    kernel[:, :, :3] = 0
    ordered = sparsest_last(narrow.with_weights({"fire2/squeeze1x1": kernel})).kernels["fire2/squeeze1x1"]
    assert not ordered[:, :, -3:].any() and ordered[:, :, :-3].all()


def test_a_channels_copy_stands_in_for_it(trained, examples, distance):
    name, width = "fire9/expand3x3", len(trained.biases["fire9/expand3x3"])
    doubled = with_channels(trained, {name: np.tile(np.arange(width), 2)})
    reader = doubled.kernels["fire10/squeeze1x1"].copy()
    reader[:, :, -2 * width :] /= 2
    doubled = doubled.with_weights({"fire10/squeeze1x1": reader})
    moments = Probe(doubled, examples[:80]).moments(doubled)
    kept = {name: np.arange(width)}
    assert distance(slimmed(doubled, moments, kept)) < distance(with_channels(doubled, kept)) / 20


def test_measured_widths_and_refitting_beat_cutting_evenly(trained, examples, distance):
    probe = Probe(trained, examples[:80])
    moments = probe.moments(trained)
    order = removal_order(trained, ranked_blocks(trained, moments), 0.5)
    kept = kept_after(trained, order[: len(order) // 2])
    slim = slimmed(trained, moments, kept)
    share = (slim.parameters / trained.parameters) ** 0.5
    even = {name: np.arange(int(len(bias) * share) + 1) for name, bias in list(trained.biases.items())[:-1]}
    assert slim.parameters < 0.5 * trained.parameters
    assert distance(probe.follow(kept, {}).sweep(slim)) < distance(slim) < distance(slimmed(trained, moments, even)) / 2
    assert min(map(len, kept_after(trained, order).values())) > 0


def test_weighing_time_more_gives_a_faster_model_of_the_same_size(trained, examples):
    blocks = ranked_blocks(trained, Probe(trained, examples[:16]).moments(trained))

    def work_at_half(time_weight):
        order = removal_order(trained, blocks, time_weight)
        shapes = (with_channels(trained, kept_after(trained, order[:count])) for count in range(len(order)))
        return work(next(shape for shape in shapes if shape.parameters < trained.parameters / 2))

    assert work_at_half(8) < 0.9 * work_at_half(0)


def at_price(rounder, kernel, price, **shares):
    return rounder(Layer(kernel, np.zeros(kernel.shape[3]), rounder.steps(kernel, price)), price, **shares)


@pytest.fixture
def coupled():
    """A kernel, and moments whose inputs and outputs are both correlated."""
    rng = np.random.default_rng(0)
    covariance, fisher = (np.cov(rng.normal(size=(n, 8)) @ rng.normal(size=(8, 500))) + np.eye(n) for n in (300, 30))
    kernel = rng.normal(size=(1, 1, 300, 30)).astype(np.float32)
    return kernel, Moments(np.zeros(300, np.float32), covariance.astype(np.float32), fisher)


def test_passing_errors_on_to_other_outputs_lowers_the_loss_on_the_same_grid(coupled):
    kernel, moments = coupled
    both, one = Rounder(moments, 6), Rounder(replace(moments, fisher=np.diag(moments.sensitivity)), 6)
    layer = Layer(kernel, np.zeros(30), both.steps(kernel, 1e-2))

    def loss(rounder):
        error = (rounder(layer, 1e-2).kernel - kernel)[0, 0]
        return np.trace(error.T @ moments.covariance @ error @ moments.fisher)

    assert loss(both) < loss(one) / 2


def test_rounding_in_two_goes_gives_what_one_does(coupled):
    kernel, moments = coupled
    rounder = Rounder(moments, 6)
    at_once, begun = at_price(rounder, kernel, 1e-2), at_price(rounder, kernel, 1e-2, share=0.43)
    first, finished = rounder.first(0.43), rounder(begun, 1e-2, done=0.43)
    assert (finished.kernel[0, 0, first] == begun.kernel[0, 0, first]).all()
    assert (begun.kernel[0, 0, ~first] != finished.kernel[0, 0, ~first]).mean() > 0.99

    def loss(layer):
        error = (layer.kernel - kernel)[0, 0]
        return np.trace(error.T @ moments.covariance @ error @ moments.fisher)

    assert loss(finished) == pytest.approx(loss(at_once), rel=0.03)


def test_passing_errors_on_beats_nearest_rounding_on_the_same_grid():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(2000, 20)) @ rng.normal(size=(20, 144)) + 0.5 * rng.normal(size=(2000, 144))
    moments = Moments(np.ones(144, np.float32), np.cov(inputs.T).astype(np.float32), np.eye(30))
    kernel = rng.normal(size=(3, 3, 16, 30)).astype(np.float32) * (rng.random((3, 3, 16, 30)) > 0.02)
    rounded, bias, steps = at_price(Rounder(moments, 6), kernel, 1e-3)

    def error(other):
        return np.square(inputs @ (other - kernel).reshape(144, 30)).mean()

    assert error(rounded) < error(np.round(kernel / steps) * steps) / 2
    assert not rounded[kernel == 0].any()
    assert rounded.sum((0, 1, 2)) + bias == pytest.approx(kernel.sum((0, 1, 2)), abs=1e-3)


def test_a_higher_price_buys_a_smaller_file_with_more_error(rounding, distance):
    models = [rounding.at(price) for price in (1e-6, 3e-5, 1e-3)]
    sizes, errors = [download_bytes(export(model)) for model in models], list(map(distance, models))
    assert sizes == sorted(sizes, reverse=True) and sizes[0] > 1.5 * sizes[2]
    assert errors == sorted(errors)
    assert max(layer.levels for model in models for layer in layers_of(export(model))) <= 64


def test_correcting_for_earlier_layers_lowers_the_error(rounding, distance):
    assert distance(rounding.corrected(3e-5)(3e-5)) < distance(rounding.at(3e-5))
