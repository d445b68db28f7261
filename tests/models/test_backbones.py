import hashlib
import struct
from dataclasses import replace

import huggingface_hub
import numpy as np
import onnx
import pytest

from compress.errors import InputError
from compress.graph.forward import activations
from compress.models import caffe, darknet, mobilenetv4
from compress.models.architectures import new_detector
from compress.models.hub import HubFile
from compress.tasks.convdet.task import ConvDet

TASK = ConvDet(("thing",), ((20, 20), (50, 40)))


def test_mobilenetv4_is_downloaded_and_keeps_its_batch_norms_statistics(examples):
    blank = new_detector("mobilenetv4", TASK, examples.shape[2:0:-1])
    model, layers = mobilenetv4.with_imagenet(blank, mobilenetv4.WEIGHTS.cached())
    assert len(layers) == 44
    values = activations(model, examples[:4])
    assert all(0.05 < values[name].std() < 20 for name in layers)


@pytest.fixture
def hub(tmp_path, monkeypatch):
    """A file, and the list of its downloads."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    served, calls = tmp_path / "served", []
    served.write_bytes(b"weights")
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", lambda *names, **_: calls.append(names) or served)
    return HubFile("someone/net", "model.safetensors", hashlib.sha256(b"weights").hexdigest()), calls


def test_a_download_happens_once_and_again_if_the_copy_is_damaged(hub):
    file, calls = hub
    assert file.cached() == file.cached()
    assert len(calls) == 1
    file.cached().write_bytes(b"weig")
    assert file.cached().read_bytes() == b"weights"


def test_a_download_with_another_hash_is_refused(hub):
    with pytest.raises(InputError, match=r"by its hash.*--backbone=FILE"):
        hub[0]._replace(sha256="0" * 64).cached()


def test_a_failed_download_says_what_to_do(hub, monkeypatch):
    def offline(*_, **__):
        raise OSError("no route to host")

    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(InputError, match=r"no route to host.*someone/net.*--backbone=none"):
        hub[0].cached()


@pytest.fixture(scope="module")
def fast_yolo():
    return new_detector("fast_yolo", TASK, (128, 128))


@pytest.mark.parametrize("header", [struct.pack("<4i", 0, 1, 0, 7), struct.pack("<3iq", 0, 2, 0, 7)])
def test_darknets_weights_compute_what_darknet_does(fast_yolo, header, tmp_path):
    rng, layers = np.random.default_rng(0), []
    for name in darknet.LAYERS:
        _, _, inputs, width = fast_yolo.kernels[name].shape
        layers.append([*rng.uniform(0.5, 2, (4, width)), rng.normal(size=(width, inputs, 3, 3))])
    path = tmp_path / "darknet.weights"
    path.write_bytes(header + b"".join(part.astype("<f4").tobytes() for layer in layers for part in layer) + bytes(99))
    model, names = darknet.with_imagenet(fast_yolo, path)
    picture = rng.integers(0, 256, (1, 128, 128, 3), np.uint8)
    bias, scale, mean, variance, kernel = layers[0]
    wanted = (np.einsum("oiyx,yxi->o", kernel, picture[0, 4:7, 9:12] / 255) - mean) / np.sqrt(variance) * scale + bias
    assert np.allclose(activations(model, picture)["conv1"][0, 5, 10], wanted, atol=1e-3)
    _, scale, _, variance, kernel = layers[-1]
    assert np.allclose(model.kernels[names[-1]][0, 2, 5], kernel[:, 5, 0, 2] * scale / np.sqrt(variance), atol=1e-4)

    path.write_bytes(path.read_bytes()[:-200])
    with pytest.raises(InputError, match=r"darknet\.weights: not the weights of Darknet"):
        darknet.with_imagenet(fast_yolo, path)


def test_caffes_googlenet_is_read_from_onnx_and_turned_to_rgb(tmp_path):
    source, nodes, arrays = new_detector("googlenet", TASK, (128, 128)), [], []
    for name in list(source.kernels)[:57]:
        nodes.append(onnx.helper.make_node("Conv", ["x", f"{name}_w_0", f"{name}_b_0"], [name]))
        arrays.append(onnx.numpy_helper.from_array(source.kernels[name].transpose(3, 2, 0, 1), f"{name}_w_0"))
        arrays.append(onnx.numpy_helper.from_array(source.biases[name] + 1, f"{name}_b_0"))
    path = tmp_path / "googlenet.onnx"
    onnx.save(onnx.helper.make_model(onnx.helper.make_graph(nodes, "googlenet", [], [], arrays)), path)
    blank = replace(source, kernels={name: 0 * kernel for name, kernel in source.kernels.items()})
    model, names = caffe.with_imagenet(blank, path)
    assert (names[-1], model.normalisation.mean) == ("inception5b/projection", caffe.BGR_MEAN[::-1])
    assert np.array_equal(model.kernels["conv1"], source.kernels["conv1"][:, :, ::-1])
    assert np.array_equal(model.kernels["inception4c/5x5"], source.kernels["inception4c/5x5"])
    assert (model.biases["inception3a/1x1"] == 1).all()

    onnx.save(onnx.helper.make_model(onnx.helper.make_graph(nodes[:-1], "other", [], [], arrays)), path)
    with pytest.raises(InputError, match="not Caffe's GoogLeNet"):
        caffe.with_imagenet(blank, path)


@pytest.mark.parametrize(
    ("name", "reader"), [("mobilenetv4", mobilenetv4), ("fast_yolo", darknet), ("googlenet", caffe)]
)
@pytest.mark.parametrize("content", [b"", b"not weights at all" * 9])
def test_another_kind_of_file_is_named(name, reader, content, tmp_path, fast_yolo):
    (path := tmp_path / "file").write_bytes(content)
    model = fast_yolo if name != "mobilenetv4" else new_detector(name, TASK, (128, 128))
    with pytest.raises(InputError, match="file: not "):
        reader.with_imagenet(model, path)
