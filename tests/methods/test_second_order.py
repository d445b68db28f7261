from dataclasses import replace

import numpy as np
import pytest

from compress.graph.channels import channel_groups, kept_channels, sparsest_last, with_channels
from compress.graph.cost import cost
from compress.graph.forward import activations
from compress.graph.operators.layers import Conv
from compress.lite.export import export
from compress.lite.inspection import download_bytes, layers_of
from compress.lite.runner import load
from compress.methods.calibrate import calibrated
from compress.methods.channel_pruning import kept_after, ranked_blocks, removal_order, slimmed
from compress.methods.clustering import Clusterer
from compress.methods.compensation import Weights
from compress.methods.equalise import equalised, feasible_gains, rescale, sensitivity_gains
from compress.methods.even_clusters import evenly_clustered
from compress.methods.nearest import value_count
from compress.methods.rate_distortion import Rounder
from compress.methods.rounding import Rounding
from compress.methods.settings import MethodSettings
from compress.methods.statistics import LayerStatistics, Moments
from compress.methods.weight_pruning import Pruning
from compress.training.network import Network
from tests.android.samples import residual_detector


@pytest.fixture(scope="module")
def distance(trained, examples):
    """From `trained`, on examples that nothing was fitted to."""
    taught = Network(trained)(examples[80:])
    return lambda other: float(trained.task.distillation_loss(trained, Network(other)(examples[80:]), taught))


@pytest.fixture(scope="module")
def rounding(trained, examples):
    return Rounding(trained, examples[:80], list(examples[:8]), bits=6)


def test_rescaling_and_reordering_channels_change_nothing(trained, examples, distance):
    rng = np.random.default_rng(0)
    body = {name: len(bias) for name, bias in list(trained.biases.items())[:-1]}
    assert distance(rescale(trained, {name: rng.uniform(0.1, 9, n) for name, n in body.items()})) < 0.01
    assert distance(with_channels(trained, {name: rng.permutation(n) for name, n in body.items()})) < 0.01
    even = equalised(trained, examples[:4])
    assert np.square(activations(even, examples[:4])["fire7"]).mean() == pytest.approx(1, rel=1e-3)


def test_ordering_puts_unread_channels_last(narrow):
    kernel = narrow.kernels["fire2/squeeze1x1"].copy()
    kernel[:, :, :3] = 0
    ordered = sparsest_last(narrow.with_weights({"fire2/squeeze1x1": kernel})).kernels["fire2/squeeze1x1"]
    assert not ordered[:, :, -3:].any() and ordered[:, :, :-3].all()


def test_a_channels_copy_stands_in_for_it(trained, examples, distance):
    name, width = "fire9/expand3x3", len(trained.biases["fire9/expand3x3"])
    rest, own = np.split(trained.kernels["fire10/squeeze1x1"], [-width], 2)
    kernels = {
        name: np.tile(trained.kernels[name], 2),
        "fire10/squeeze1x1": np.concatenate([rest, own / 2, own / 2], 2),
    }
    doubled = trained.with_weights(kernels, {name: np.tile(trained.biases[name], 2)})
    moments = LayerStatistics(doubled, examples[:80]).moments(doubled)
    kept = {name: np.arange(width)}
    assert distance(slimmed(doubled, moments, kept)) < distance(with_channels(doubled, kept)) / 20


def test_measured_widths_and_refitting_beat_cutting_evenly(trained, examples, distance):
    statistics = LayerStatistics(trained, examples[:80])
    moments = statistics.moments(trained)
    order = removal_order(trained, ranked_blocks(trained, moments), 0.5)
    kept = kept_after(trained, order[: len(order) // 2])
    slim = slimmed(trained, moments, kept)
    share = (slim.parameters / trained.parameters) ** 0.5
    even = {name: np.arange(int(len(bias) * share) + 1) for name, bias in list(trained.biases.items())[:-1]}
    assert slim.parameters < 0.5 * trained.parameters
    assert (
        distance(statistics.follow(kept_channels(trained, kept), {}).reconstructed(slim))
        < distance(slim)
        < distance(slimmed(trained, moments, even)) / 2
    )
    assert min(map(len, kept_after(trained, order).values())) > 0


def test_weighing_time_more_gives_a_faster_model_of_the_same_size(trained, examples):
    blocks = ranked_blocks(trained, LayerStatistics(trained, examples[:16]).moments(trained))

    def cost_at_half(time_weight):
        order = removal_order(trained, blocks, time_weight)
        shapes = (with_channels(trained, kept_after(trained, order[:count])) for count in range(len(order)))
        return cost(next(shape for shape in shapes if shape.parameters < trained.parameters / 2))

    assert cost_at_half(8) < 0.9 * cost_at_half(0)


def at_lambda(rounder, kernel, lambda_, **shares):
    return rounder(Weights(kernel, np.zeros(kernel.shape[3]), rounder.scales(kernel, lambda_)), lambda_, **shares)


@pytest.fixture
def coupled():
    """A kernel, and moments whose inputs and outputs are both correlated."""
    rng = np.random.default_rng(0)
    covariance, fisher = (np.cov(rng.normal(size=(n, 8)) @ rng.normal(size=(8, 500))) + np.eye(n) for n in (300, 30))
    kernel = rng.normal(size=(1, 1, 300, 30)).astype(np.float32)
    return kernel, Moments(np.zeros((1, 300), np.float32), covariance.astype(np.float32)[None], fisher)


def test_passing_errors_on_to_other_outputs_lowers_the_loss_on_the_same_grid(coupled):
    kernel, moments = coupled
    both, one = Rounder(moments, 6), Rounder(replace(moments, fisher=np.diag(moments.sensitivity)), 6)
    layer = Weights(kernel, np.zeros(30), both.scales(kernel, 1e-2))

    def loss(rounder):
        error = (rounder(layer, 1e-2).kernel - kernel)[0, 0]
        return np.trace(error.T @ moments.covariance[0] @ error @ moments.fisher)

    assert loss(both) < loss(one) / 2


def test_rounding_in_two_goes_gives_what_one_does(coupled):
    kernel, moments = coupled
    rounder = Rounder(moments, 6)
    at_once, begun = at_lambda(rounder, kernel, 1e-2), at_lambda(rounder, kernel, 1e-2, share=0.43)
    first, finished = rounder.first(0.43), rounder(begun, 1e-2, done=0.43)
    assert (finished.kernel[0, 0, first] == begun.kernel[0, 0, first]).all()
    assert (begun.kernel[0, 0, ~first] != finished.kernel[0, 0, ~first]).mean() > 0.99

    def loss(layer):
        error = (layer.kernel - kernel)[0, 0]
        return np.trace(error.T @ moments.covariance[0] @ error @ moments.fisher)

    assert loss(finished) == pytest.approx(loss(at_once), rel=0.03)


def test_passing_errors_on_beats_nearest_rounding_on_the_same_grid():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(2000, 20)) @ rng.normal(size=(20, 144)) + 0.5 * rng.normal(size=(2000, 144))
    moments = Moments(np.ones((1, 144), np.float32), np.cov(inputs.T).astype(np.float32)[None], np.eye(30))
    kernel = rng.normal(size=(3, 3, 16, 30)).astype(np.float32) * (rng.random((3, 3, 16, 30)) > 0.02)
    rounded, bias, scales, _ = at_lambda(Rounder(moments, 6), kernel, 1e-3)

    def error(other):
        return np.square(inputs @ (other - kernel).reshape(144, 30)).mean()

    assert error(rounded) < error(np.round(kernel / scales) * scales) / 2
    assert not rounded[kernel == 0].any()
    assert rounded.sum((0, 1, 2)) + bias == pytest.approx(kernel.sum((0, 1, 2)), abs=1e-3)


def test_a_higher_lambda_buys_a_smaller_file_with_more_error(rounding, distance):
    models = [rounding.at(lambda_) for lambda_ in (1e-6, 3e-5, 1e-3)]
    sizes, errors = [download_bytes(export(model)) for model in models], list(map(distance, models))
    assert sizes == sorted(sizes, reverse=True) and sizes[0] > 1.5 * sizes[2]
    assert errors == sorted(errors)
    assert max(layer.levels for model in models for layer in layers_of(export(model))) <= 64


def test_correcting_for_earlier_layers_lowers_the_error(rounding, distance):
    assert distance(rounding.corrected(3e-5)(3e-5)) < distance(rounding.at(3e-5))


def test_a_depthwise_layers_errors_are_passed_on_within_each_channel():
    rng = np.random.default_rng(0)
    inputs = rng.normal(size=(16, 2000, 2)) @ rng.normal(size=(16, 2, 9)) + 0.2 * rng.normal(size=(16, 2000, 9))
    moments = Moments(np.zeros((16, 9), np.float32), (inputs.mT @ inputs / 2000).astype(np.float32), np.eye(16))
    kernel = rng.normal(size=(3, 3, 1, 16)).astype(np.float32)
    rounded, _, scales, _ = at_lambda(Rounder(moments, 6), kernel, 1e-3)

    def error(other):
        return np.square(np.einsum("cni,ic->cn", inputs, (other - kernel).reshape(9, 16))).mean()

    assert np.allclose(rounded / scales, np.round(rounded / scales), atol=1e-4)
    assert error(rounded) < error(np.round(kernel / scales) * scales) / 2


def test_the_coarsest_rounding_still_loads(rounding):
    model = rounding.at(1e-3)
    dead = replace(model, ranges=model.ranges | {name: (0.0, 1e-6) for name in model.ranges if "fire5/sq" in name})
    assert load(export(dead), 1).get_input_details()


def test_second_order_pruning_beats_magnitude_with_as_many_zeros(trained, examples, distance):
    pruning = Pruning(trained, examples[:80])
    pruned = pruning.at(pruning.lambda_for(0.6))
    corrected, zeros = pruning.corrected(pruned), {name: np.mean(k == 0) for name, k in pruned.kernels.items()}
    smallest = {n: k * (np.abs(k) > np.quantile(np.abs(k), zeros[n])) for n, k in trained.kernels.items()}
    assert distance(corrected) < distance(pruned) < distance(trained.with_weights(smallest)) / 3
    assert all(np.array_equal(corrected.kernels[name] == 0, kernel == 0) for name, kernel in pruned.kernels.items())
    assert zeros["conv1"] < zeros["fire9/expand3x3"] - 0.2  # One λ takes most where it matters least.


@pytest.mark.parametrize("count", [3, 8, 64])
def test_clusters_count_zero_keep_it_and_beat_even_ones(coupled, count):
    kernel, moments = coupled
    kernel = kernel * (np.abs(kernel) > 0.1)
    clusterer = Clusterer(moments, count)
    shared, _, scales, _ = clusterer(clusterer.begun(kernel, np.zeros(30), 1e-6), 1e-6)

    def loss(other):
        error = (other - kernel)[0, 0]
        return np.trace(error.T @ moments.covariance[0] @ error @ moments.fisher)

    assert count / 2 < value_count(shared) <= count and not shared[kernel == 0].any()
    assert np.allclose(shared / scales, np.round(shared / scales), atol=1e-4)
    assert loss(shared) < loss(evenly_clustered(Conv("a", ("input",)), kernel, count)) / 2


def test_clusters_are_evenly_spaced_when_that_many_steps_reach_every_weight(coupled):
    kernel, moments = coupled
    clusterer = Clusterer(moments, 64)
    assert clusterer.levels(kernel, 1e-6) is not None
    assert clusterer.levels(kernel, 1e6) is None


def test_ranges_clip_only_if_that_brings_the_outputs_nearer(trained, examples):
    def top(pictures, quantile):
        ranges = calibrated(trained, list(pictures), MethodSettings(peak_quantile=quantile)).ranges
        return sum(high for _, high in ranges.values())

    dim = (examples[:12] * np.linspace(0.1, 1, 12)[:, None, None, None]).astype(np.uint8)
    assert top(dim[-4:], 0.1) < top(dim[-4:], 1)  # too few to tell
    assert top(dim, 0.1) == top(dim, 1)


def test_moments_that_follow_fewer_and_rescaled_channels_are_those_measured_on_them(examples):
    model, rng = residual_detector(), np.random.default_rng(0)
    chosen = {"block0/expand": np.arange(4, channel_groups(model)["block0/expand"].size)}
    thin = with_channels(model, chosen)
    gains = feasible_gains(thin, {name: rng.uniform(0.7, 1.4, len(bias)) for name, bias in thin.biases.items()})
    statistics = LayerStatistics(model, examples[:8])
    unmeasured = statistics.follow(kept_channels(model, chosen), {}).follow({}, gains)
    statistics.moments(model)
    carried = statistics.follow(kept_channels(model, chosen), {}).follow({}, gains).moments(thin)
    measured = unmeasured.moments(rescale(thin, gains))
    for name in ("down0", "block0/spread", "block0/project"):  # Later ones read what the lost channels fed.
        assert np.allclose(carried[name].mean, measured[name].mean, atol=1e-4)
        assert np.allclose(carried[name].covariance, measured[name].covariance, atol=0.01)


@pytest.mark.parametrize("idle", [1, 12])
def test_channels_that_seem_insensitive_are_not_left_with_huge_weights_on_them(narrow, idle):
    sensitivity = {name: np.ones(len(bias)) for name, bias in narrow.biases.items()}
    sensitivity["conv1"][:idle] = 1e-4
    peaks = np.abs(rescale(narrow, sensitivity_gains(narrow, sensitivity)).kernels["fire2/squeeze1x1"]).max((0, 1, 3))
    assert peaks[:idle].max() < 2.1 * np.median(peaks[idle:])


def loss_of_rounding(kernel, variances, lambda_):
    count, outputs = kernel.shape[2:]
    moments = Moments(np.zeros((1, count), np.float32), np.diag(variances).astype(np.float32)[None], np.eye(outputs))
    return variances @ np.square(at_lambda(Rounder(moments, 8), kernel, lambda_).kernel - kernel)[0, 0].sum(1)


def test_a_few_inputs_that_carry_a_layer_are_not_rounded_in_steps_that_suit_the_rest():
    variances = np.where(np.arange(200) < 10, 1e4, 0.05)
    kernel = np.random.default_rng(0).normal(0, 0.05, (1, 1, 200, 30)).astype(np.float32)
    signal = variances @ np.square(kernel)[0, 0].sum(1)
    assert loss_of_rounding(kernel, variances, 1e-3) < 0.01 * signal


def test_the_survivors_of_pruning_get_finer_steps(coupled):
    kernel, moments = coupled
    rounder, quarter = Rounder(moments, 8), np.arange(300)[:, None] % 4 == 0
    assert rounder.scales(kernel * quarter, 1.0) == pytest.approx(rounder.scales(kernel, 1.0) / 2)


def test_finishing_keeps_the_rounded_layers_and_what_the_others_have_learnt(rounding, distance, examples):
    large, lambda_ = rounding.largest_layers(0.75), 1e-4
    start = rounding.partly_corrected(large, lambda_)
    finished = rounding.finished(start, large, lambda_)(lambda_)
    assert max(layer.levels for layer in layers_of(export(finished))) <= 64
    assert distance(finished) < 1.5 * distance(rounding.corrected(lambda_)(lambda_))
    for name in large:  # Channels are reordered.
        assert (np.sort(finished.kernels[name], None) == np.sort(start.kernels[name], None)).all()

    head = start.layers[-1].name
    learnt = replace(start, biases=start.biases | {head: start.biases[head] + 1})
    moved = rounding.finished(learnt, large, lambda_)(lambda_)
    before, after = (activations(each, examples[:4])[head].mean() for each in (finished, moved))
    assert after - before == pytest.approx(1, abs=0.05)


def test_activations_that_do_not_fit_in_memory_give_the_same_moments(trained, examples, monkeypatch):
    exact = LayerStatistics(trained, examples[:16])
    short, wanted = exact.follow({}, {}), exact.moments(trained)
    monkeypatch.setattr("compress.methods.statistics._KEPT_BYTES", 1_000_000)
    found = short.moments(trained)
    errors = [
        np.linalg.norm(found[name].covariance - each.covariance) / np.linalg.norm(each.covariance)
        for name, each in wanted.items()
    ]
    assert 0 < max(errors) < 0.01
