"""Another tool's file is read, checked and spliced back, or else refused in one line."""

from dataclasses import replace

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from compress.data.pictures import read_picture
from compress.errors import InputError
from compress.graph.forward import activations
from compress.graph.operators.activations import Clip, Relu
from compress.graph.operators.layers import Depthwise
from compress.lite import vetting
from compress.lite.builder import Builder
from compress.lite.export import export
from compress.lite.interface import Hints
from compress.lite.picture_input import Framing
from compress.lite.runner import load
from compress.lite.stored import Stored
from compress.methods.calibrate import calibrated
from compress.models.clipping import with_clips
from compress.models.outside import outside_model
from compress.models.weights import load_weights, save_weights
from compress.reports.rows import ModelFile
from compress.tasks.outside.task import DropIn
from tests.outside.samples import HINTS, answers, outward, pictures

PIXELS, _ = pictures(12)


def read(file, hints=HINTS):
    return outside_model(ModelFile("original", "m.tflite", file, hints=hints))


@pytest.mark.parametrize("kind", ["float32", "float16", "hybrid", "int8", "uint8"])
def test_each_type_comes_back_as_a_drop_in_that_answers_the_same(files, kind, tmp_path):
    model = read(files[kind]).in_float()
    for file in (export(model), export(calibrated(model, list(PIXELS)))):
        assert outward(file) == outward(files[kind])
        np.testing.assert_allclose(answers(file, PIXELS), answers(files[kind], PIXELS), atol=0.03)
    save_weights(model, tmp_path / "model")
    assert export(load_weights(tmp_path / "model")) == export(model)


def test_an_open_batch_stays_open(files):
    interpreter = load(export(calibrated(read(files["float32"]), list(PIXELS))), 1)
    found = interpreter.get_signature_runner()(picture=np.float32(PIXELS / 255))
    np.testing.assert_allclose(*found.values(), answers(files["float32"], PIXELS), atol=0.03)


@pytest.mark.parametrize("name", ["blazeface-float16", "ssd-mobilenet-v1-uint8", "model-maker-int8", "yolov8n-int8"])
def test_published_models_keep_all_that_an_app_sees(shared, name, monkeypatch):
    monkeypatch.setattr(DropIn, "BIAS_STEP", 0)  # One changed rounding spreads through a deep int8 network.
    file, hints = (shared / "models" / f"{name}.tflite").read_bytes(), Hints((-1.0, 1.0))
    model = read(file, hints)
    ours = export(model)
    assert outward(ours) == outward(file)
    photo = [Framing(model.input_size).pixels(read_picture(min((shared / "data/voc-small/JPEGImages").iterdir())))]
    found, wanted = (answers(each, photo, hints)[0] for each in (ours, file))
    assert "ssd" in name or np.corrcoef(found, wanted)[0, 1] > 0.99  # An SSD's weak boxes may swap places.


def test_a_range_that_saturates_is_kept_in_floats(files):
    wide = read(files["int8"])
    name = next(node.name for node in wide.nodes if isinstance(node, Relu))
    model = read(export(replace(wide, ranges={**wide.ranges, name: (0.0, wide.ranges[name][1] / 4)})))
    clipped = with_clips(model, PIXELS)
    wanted = answers(export(model), PIXELS)
    errors = [np.abs(answers(export(each), PIXELS) - wanted).max() for each in (clipped, model.in_float())]
    assert errors[0] < errors[1] / 3
    clip = next(node for node in clipped.nodes if isinstance(node, Clip))
    assert activations(clipped, PIXELS)[clip.name].max() == pytest.approx(clip.high)


def test_an_operator_that_we_compute_differently_is_named(files, monkeypatch):
    forward = Depthwise.forward
    monkeypatch.setattr(Depthwise, "forward", lambda *given: 1.2 * forward(*given))
    with pytest.raises(InputError, match=r"m\.tflite: we compute its DEPTHWISE_CONV_2D"):
        read(files["float32"])


def test_the_input_range_is_asked_for_only_where_the_file_does_not_tell(files):
    assert read(files["int8"], Hints()).normalisation.std == pytest.approx([255] * 3, rel=0.01)
    with pytest.raises(InputError, match="--input_range"):
        read(files["float32"], Hints())


def test_what_cannot_be_compressed_is_refused(files, monkeypatch):
    two, sparse, vast = (Stored(files["int8"]).model for _ in range(3))
    for grid in (each.quantization for each in vast.subgraphs[0].tensors if each.quantization.scale is not None):
        grid.scale = np.full_like(grid.scale, 1e38)
    two.subgraphs *= 2
    sparse.subgraphs[0].tensors[1].sparsity = schema.SparsityParametersT()
    for file, cause in (
        (Builder(two).packed(), "2 subgraphs"),
        (Builder(sparse).packed(), "sparse tensors"),
        (Builder(vast).packed(), "damaged"),
        (files["int8"][:5000], "cut short"),
        (b"", "not a .tflite"),
    ):
        with pytest.raises(InputError, match=f"m.tflite: .*{cause}"):
            read(file)
    monkeypatch.setattr(vetting, "MAX_WEIGHTS", 1000)
    with pytest.raises(InputError, match="weights are past the limit of 1,000"):
        read(files["int8"])


def damaged(file, seed):
    """With a few bytes changed, outside its weights."""
    rng, changed, structure = np.random.default_rng(seed), bytearray(file), np.ones(len(file), bool)
    for data in (each.data for each in Stored(file).model.buffers if each.data is not None and len(each.data) > 64):
        structure[(start := file.find(data.tobytes())) : start + len(data)] = False
    for place in rng.choice(np.flatnonzero(structure), rng.integers(1, 8)):
        changed[place] = rng.choice([0, 1, 2, 127, 128, 255, rng.integers(256)])
    return bytes(changed)


@pytest.mark.parametrize("seed", range(16))
def test_a_damaged_file_is_refused_in_one_line_or_comes_back_whole(files, seed):
    try:
        model = read(damaged(files[("int8", "float32")[seed % 2]], seed))
    except InputError as error:
        assert str(error).startswith("m.tflite: ") and "\n" not in str(error)
    else:
        assert answers(export(model), PIXELS[:1]).size == 3
