"""A kernel that several layers share."""

from dataclasses import replace

import numpy as np
import pytest

from compress.graph.tied import tied_layers
from compress.lite.export import export
from compress.lite.inspection import kernels_of
from compress.models.outside import original_at
from compress.stages.outside import outside_plan
from compress.stages.runner import run_stages
from compress.stages.settings import Settings
from tests.outside.samples import HINTS, SIDE, answers, pictures

WIDTH, SCALES = 48, 3
PIXELS, _ = pictures(30, seed=2)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """One depthwise and one plain kernel for every scale of a pyramid, each time with a batch norm of its own."""
    import keras

    keras.utils.set_random_seed(0)
    layers, picture, rng = keras.layers, keras.Input((SIDE, SIDE, 3)), np.random.default_rng(0)
    x, mixing, head = (
        layers.Conv2D(WIDTH, 3, activation="relu")(picture),
        layers.DepthwiseConv2D(3),
        layers.Conv2D(WIDTH, 3),
    )
    ends = []
    for _ in range(SCALES):
        norm = layers.BatchNormalization(gamma_initializer=keras.initializers.Constant(rng.uniform(0.3, 3, WIDTH)))
        ends.append(layers.GlobalAveragePooling2D()(layers.ReLU()(norm(head(mixing(x))))))
        x = layers.Conv2D(WIDTH, 1, activation="relu")(layers.MaxPooling2D(2)(x))
    path = tmp_path_factory.mktemp("tied") / "pyramid.keras"
    keras.Model(picture, layers.Dense(8)(layers.Concatenate()(ends))).save(path)
    return original_at(path, replace(HINTS, class_names=()))


@pytest.mark.parametrize("steps", [0, 4])
def test_it_is_rounded_and_stored_once(original, folders, steps):
    asked = {"max_size": 26_000, "stages": ("quantize",), "steps": (("quantize", (steps,)),), "optimizer": "adam"}
    plan = outside_plan(original, folders, Settings.of(asked, has_weights=True))
    *_, result = run_stages(plan)
    assert [len(layers) for layers in tied_layers(result.model)] == [SCALES, SCALES]
    file = export(result.model)
    heads = [kernel for kernel in kernels_of(file) if kernel.shape == (WIDTH, 3, 3, WIDTH)]
    assert len(heads) == SCALES and file.count(heads[0].tobytes()) == 1 and len(file) < 2 * heads[0].size + 20_000
    exact, ours = (answers(each, PIXELS) for each in (original.content, file))
    assert np.abs(ours - exact).mean() < 0.1 * exact.std(0).mean()


def test_a_kernel_that_has_changed_is_its_own(original, folders):
    model = outside_plan(original, folders, Settings.of({"speedup": 1.1}, has_weights=True)).start.model
    _, heads = tied_layers(model)
    kernel = model.kernels[heads[-1].name].copy()
    kernel[-1, -1, -1] *= 1.1
    assert tied_layers(model.with_weights({heads[-1].name: kernel}))[1] == heads[:-1]
