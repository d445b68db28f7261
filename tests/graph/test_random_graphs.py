"""What must hold for any graph of the table's operators."""

from dataclasses import replace

import numpy as np
import pytest

from compress.graph.channels import channel_groups, kept_channels, mixes_channels, with_channels
from compress.graph.folding import simplified
from compress.graph.forward import activations, normalised
from compress.graph.keras_model import to_keras
from compress.graph.operators import OPERATORS
from compress.lite.export import export
from compress.lite.reading import read_graph
from compress.lite.runner import load
from compress.lite.stored import Stored
from compress.methods.calibrate import calibrated
from compress.methods.channel_pruning import kept_after, ranked_blocks, removal_order, reranked, slimmed
from compress.methods.equalise import equalised, feasible_gains, rescale
from compress.methods.rounding import Rounding
from compress.methods.settings import MethodSettings
from compress.methods.statistics import LayerStatistics
from compress.models.weights import load_weights, save_weights
from compress.training.network import Network
from tests.graph.random_graphs import random_model, random_pixels

SEEDS = range(32)
PIXELS = random_pixels()


@pytest.fixture(params=SEEDS)
def model(request):
    return random_model(request.param)


def in_tensorflow(model, pixels=PIXELS):
    values = activations(model, pixels)
    return np.concatenate([values[name].reshape(len(pixels), -1) for name in model.outputs], 1)


def in_litert(file, model):
    interpreter, rows = load(file, 1), []
    for picture in np.asarray(normalised(model, PIXELS)):
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], picture[None])
        interpreter.invoke()
        rows.append(
            np.concatenate([interpreter.get_tensor(each["index"]) for each in interpreter.get_output_details()], None)
        )
    return np.array(rows)


def read_back(file, model):
    return replace(simplified(read_graph(Stored(file)).model), normalisation=model.normalisation)


def error(found, wanted):
    return np.sqrt(np.square(found - wanted).mean()) / wanted.std()


def test_the_graphs_cover_the_table():
    assert {type(node) for seed in SEEDS for node in random_model(seed).nodes} == set(OPERATORS)


def test_tensorflow_and_the_float_and_int8_files_agree(model):
    wanted = in_tensorflow(model)
    assert wanted.shape[1] == sum(np.prod(model.shapes[name]) for name in model.outputs)
    assert error(in_litert(export(model), model), wanted) < 1e-5
    int8 = calibrated(model, list(PIXELS), MethodSettings(peak_quantile=1))
    assert error(in_litert(export(int8), model), wanted) < 0.08
    rounded = np.concatenate([np.reshape(output, (len(PIXELS), -1)) for output in Network(int8)(PIXELS)], 1)
    assert 0 < error(rounded, wanted) < 0.08


def test_writing_and_reading_back_changes_nothing(model, tmp_path):
    file = export(model)
    read = read_back(file, model)
    assert [type(node) for node in read.nodes] == [type(node) for node in model.nodes]
    assert all(map(np.array_equal, read.kernels.values(), model.kernels.values(), strict=True))
    assert np.array_equal(in_tensorflow(read), in_tensorflow(model))

    file = export(calibrated(model, list(PIXELS)))
    assert error(in_litert(export(read_back(file, model)), model), in_litert(file, model)) < 0.01

    save_weights(model, tmp_path / "model")
    assert export(load_weights(tmp_path / "model")) == export(model)


def test_removing_dead_channels_and_reordering_the_rest_changes_no_output(model):
    rng, kernels = np.random.default_rng(0), dict(model.kernels)
    chosen = {name: rng.permutation(group.size)[1:] for name, group in channel_groups(model).items() if group.size > 1}
    kept = kept_channels(model, chosen)
    for layer in model.layers:
        if mixes_channels(model, layer):
            alive = np.isin(np.arange(kernels[layer.name].shape[2]), kept[layer.inputs[0]])
            kernels[layer.name] = kernels[layer.name] * alive[:, None]
    dead = model.with_weights(kernels)
    thin = with_channels(dead, chosen)
    assert (thin.parameters < dead.parameters) == bool(chosen)
    assert error(in_tensorflow(thin), in_tensorflow(dead)) < 1e-5


def test_rescaling_changes_no_output(model):
    rng = np.random.default_rng(0)
    wishes = {name: rng.uniform(0.2, 5, shape[-1]) for name, shape in model.shapes.items()}
    gains, before, after = (
        feasible_gains(model, wishes),
        activations(model, PIXELS),
        activations(rescale(model, wishes), PIXELS),
    )
    assert all(np.allclose(after[name], before[name] * gains[name], 1e-3, 1e-3) for name in before)
    assert all((gains[name] == 1).all() for name in model.outputs)
    assert error(in_tensorflow(equalised(model, PIXELS)), in_tensorflow(model)) < 1e-4


def test_most_graphs_have_channels_to_remove_and_to_rescale():
    models = list(map(random_model, SEEDS))
    assert np.mean([bool(channel_groups(model)) for model in models]) > 0.5
    scaled = (feasible_gains(model, dict.fromkeys(model.shapes, 2.0)).values() for model in models)
    assert np.mean([any((gain != 1).any() for gain in gains) for gains in scaled]) > 0.5


@pytest.mark.parametrize("seed", range(0, 32, 3))
def test_the_methods_serve_any_graph(seed):
    model, examples = random_model(seed), random_pixels(64)
    statistics = LayerStatistics(model, examples)
    moments = statistics.moments(model)
    order = removal_order(model, ranked_blocks(model, moments), 1)
    again = [(each.group, channel) for each in reranked(model, statistics, order, 1, 1) for channel in each.channels]
    assert len(again) == len(set(again)) == sum(len(each.channels) for each in order)
    chosen = kept_after(model, order[:1])
    refitted = statistics.follow(kept_channels(model, chosen), {}).reconstructed(slimmed(model, moments, chosen))
    wanted = in_tensorflow(model)
    assert error(in_tensorflow(refitted), wanted) < error(in_tensorflow(with_channels(model, chosen)), wanted) + 1e-3
    rounding = Rounding(model, examples, list(examples[:16]), 6)
    assert (
        error(in_litert(export(rounding.corrected(rounding.least_lambda)(rounding.least_lambda)), model), wanted) < 0.15
    )


@pytest.mark.parametrize("seed", range(16))
def test_the_keras_model_computes_the_same_and_can_be_saved(seed, tmp_path):
    import keras

    model = random_model(seed)
    to_keras(model).save(tmp_path / "model.keras")
    outputs = keras.models.load_model(tmp_path / "model.keras")(PIXELS.astype(np.float32))
    assert (
        error(np.concatenate([np.reshape(each, (len(PIXELS), -1)) for each in outputs], 1), in_tensorflow(model)) < 1e-4
    )
