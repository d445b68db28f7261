from dataclasses import replace

import msgspec
import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from compress.data.pictures import read_picture, stretch
from compress.graph.folding import reading_rgb
from compress.lite.builder import Builder
from compress.lite.export import export
from compress.lite.inspection import kernels_of, layers_of
from compress.lite.runner import LiteDetector, load
from compress.lite.writing import ExportError, verify
from compress.methods.calibrate import calibrated
from compress.methods.even_clusters import evenly_clustered
from compress.models.architectures import sketched
from compress.models.weights import load_weights, save_weights
from compress.tasks.convdet.file import with_parts
from compress.tasks.convdet.head import in_a_row
from compress.tasks.convdet.stock import stock_int8
from compress.tasks.convdet.task import head_of
from compress.training.network import Network


def detected(detector, pixels):
    return head_of(detector).detect(in_a_row([np.asarray(output) for output in Network(detector)(pixels[None])]))


def assert_tensorflow_agrees(detector, pixels, file=None):
    ours = detected(detector, pixels)
    theirs = LiteDetector(file or export(detector)).detect(pixels)
    assert len(ours) == len(theirs) > 0
    assert np.array_equal(ours.labels, theirs.labels)
    assert np.allclose(ours.boxes, theirs.boxes, atol=1e-4)
    assert np.allclose(ours.scores, theirs.scores, atol=1e-4)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"voting": True},
        {"anchor_centres": "spread", "padding": "valid"},
        {"max_detections": 2},
        {"candidates": 20},
        {"input_size": (171, 125)},
    ],
)
def test_tensorflow_and_the_file_agree_box_for_box(trained, examples, changes):
    changes = dict(changes)
    width, height = size = changes.pop("input_size", trained.input_size)
    nodes = tuple(sketched("squeezedet", changes.pop("padding", "same"))[0].nodes)
    detector = replace(trained, nodes=nodes, input_size=size, task=msgspec.structs.replace(trained.task, **changes))
    for pixels in examples[:3, :height, :width]:
        assert_tensorflow_agrees(detector, np.ascontiguousarray(pixels))


def test_anchors_that_share_their_classes_are_saved_and_exported(trained, examples, tmp_path):
    kept = np.r_[: len(trained.task.classes), head_of(trained).parts["logits"].stop : len(trained.biases["conv12"])]
    shared = trained.with_weights(
        {"conv12": trained.kernels["conv12"][..., kept]}, {"conv12": trained.biases["conv12"][kept]}
    )
    save_weights(replace(shared, task=msgspec.structs.replace(shared.task, shared_classes=True)), tmp_path / "a.npz")
    assert_tensorflow_agrees(load_weights(tmp_path / "a.npz"), examples[0])


def test_weights_stored_after_the_flatbuffer_are_read(trained):
    file, start = export(trained), 1_000_000
    model, tail = schema.ModelT.InitFromPackedBuf(file), b""
    for i, buffer in enumerate(model.buffers):
        if buffer.data is not None and len(buffer.data) > 1024:
            model.buffers[i] = schema.BufferT(None, start + len(tail), len(buffer.data))
            tail += bytes(buffer.data)
    assert tail and layers_of(Builder(model).packed().ljust(start, b"\0") + tail) == layers_of(file)


def test_tensorflow_and_the_yardsticks_file_agree_on_kitti(shared):
    detector = load_weights(shared / "weights" / "yardstick.npz")
    for path in sorted((shared / "data" / "kitti-small" / "training" / "image_2").iterdir())[:3]:
        assert_tensorflow_agrees(detector, np.asarray(stretch(read_picture(path), (1248, 384))))


def test_bgr_weights_with_a_std_for_each_channel_compute_the_same(trained, examples):
    std = np.array([32.0, 64.0, 128.0])
    first = trained.kernels["conv1"][:, :, ::-1] * (std / 64)[:, None]
    foreign = reading_rgb(trained.with_weights({"conv1": first}), "bgr", trained.normalisation.mean[::-1], tuple(std))
    assert_tensorflow_agrees(trained, examples[0], export(foreign))


@pytest.mark.parametrize("kind", ["float", "int8", "stock"])
def test_inputs_and_outputs_keep_the_contract(trained, examples, kind):
    pictures = list(examples[:4])
    detector = calibrated(trained, pictures) if kind == "int8" else trained
    interpreter = load(stock_int8(trained, pictures) if kind == "stock" else export(detector), 1)
    (picture,), outputs = interpreter.get_input_details(), interpreter.get_output_details()
    assert (picture["dtype"], picture["shape"].tolist()) == (np.uint8, [1, 128, 192, 3])
    assert {
        tensor["shape"][0] for tensor in interpreter.get_tensor_details() if tensor["shape"][1:3].tolist() == [8, 12]
    } == {1}
    interpreter.set_tensor(picture["index"], examples[:1])
    interpreter.invoke()
    boxes, labels, scores, count = (interpreter.get_tensor(output["index"]) for output in outputs)
    assert [part.shape for part in (boxes, labels, scores, count)] == [(1, 100, 4), (1, 100), (1, 100), (1,)]
    assert {part.dtype for part in (boxes, labels, scores, count)} == {np.dtype(np.float32)}
    assert (np.diff(scores) <= 0).all() and (scores > 0).sum() == count
    assert boxes.min() >= 0 and boxes.max() <= 1
    found = detected(trained, examples[0])
    assert np.abs(found.boxes[:, [1, 0, 3, 2]] - boxes[0, 0]).max(1).min() < 0.04


def test_every_convolution_is_int8_on_xnnpack_and_costs_little_accuracy(trained, examples, map_of):
    detector = calibrated(trained, list(examples[:16]))
    operators = load(file := export(detector), 1)._get_ops_details()
    delegated = {index for op in operators if op["op_name"] == "DELEGATE" for index in op["inputs"]}
    assert {op["inputs"][1] for op in operators if op["op_name"] == "CONV_2D"} <= delegated
    assert [kernel.dtype for kernel in kernels_of(file)] == [np.int8] * 34
    assert map_of(detector) > map_of(trained) - 2 > 60


def test_shared_values_and_zeros_reach_the_file_or_export_fails(trained, examples):
    sparse = {name: k * (np.abs(k) > np.median(np.abs(k))) for name, k in trained.kernels.items()}
    plain = calibrated(trained.with_weights(sparse), list(examples[:2]))
    shared = replace(plain, kernels={each.name: evenly_clustered(each, sparse[each.name], 16) for each in plain.layers})
    layers = layers_of(export(shared))
    assert max(layer.levels for layer in layers) <= 16
    assert sum(layer.zeros for layer in layers) >= sum(layer.weights for layer in layers) / 2
    with pytest.raises(ExportError, match="more levels"):
        verify(export(plain), with_parts(shared))
    with pytest.raises(ExportError, match="zeros"):
        verify(export(replace(plain, kernels=trained.kernels)), with_parts(plain))


def test_one_value_may_be_two_levels_of_channels_with_different_scales(trained, examples):
    kernel = np.full_like(trained.kernels["conv1"], 0.01)
    scales = (0.005, *[0.01] * (kernel.shape[3] - 1))
    detector = calibrated(trained.with_weights({"conv1": kernel}), list(examples[:2]))
    assert np.unique(next(iter(kernels_of(export(replace(detector, scales={"conv1": scales})))))).tolist() == [1, 2]
