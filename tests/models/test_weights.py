import json
from dataclasses import replace

import numpy as np
import pytest

from compress.errors import InputError
from compress.models.architectures import new_detector
from compress.models.squeezenet import cached_backbone, with_imagenet
from compress.models.weights import load_weights, save_weights
from compress.tasks.convdet.task import ConvDet, head_of

KITTI = ConvDet(("Car", "Pedestrian", "Cyclist"), ((36, 37),) * 9)


def test_squeezedet_has_the_papers_size_and_grid():
    detector = new_detector("squeezedet", KITTI, (1248, 384))
    assert detector.parameters == 2_082_120
    assert head_of(detector).grid == (78, 24)
    assert head_of(new_detector("squeezedet", KITTI, (1242, 375), padding="valid")).grid == (76, 22)
    assert new_detector("squeezedet", KITTI, (1248, 384), head_size=1).kernels["conv12"].shape == (1, 1, 768, 72)


def test_names_with_dots_are_different_files_and_a_users_file_is_kept(narrow, tmp_path):
    for name in ("model_0.5", "model_0.7", "model_0.7.npz"):
        save_weights(narrow, tmp_path / name)
    assert {path.name for path in tmp_path.glob("model*")} == {
        f"model_0.{n}.{kind}" for n in "57" for kind in ("npz", "json")
    }
    assert load_weights(tmp_path / "model_0.5").digest == load_weights(tmp_path / "model_0.7.json").digest
    (tmp_path / "package.json").write_text("{}")
    with pytest.raises(InputError, match=r"package\.json is not squeezedet's"):
        save_weights(narrow, tmp_path / "package")
    assert (tmp_path / "package.json").read_text() == "{}" and not (tmp_path / "package.npz").exists()


def test_weights_come_back_as_saved(narrow, tmp_path):
    quantized = replace(narrow, scales={"conv1": (0.5,)}, ranges={"conv1": (0.0, 6.0)}, seen=b"abc")
    save_weights(quantized, tmp_path / "a.npz")
    loaded = load_weights(tmp_path / "a.json")
    assert (loaded.nodes, loaded.task, loaded.scales, loaded.ranges, loaded.seen) == (
        narrow.nodes,
        narrow.task,
        quantized.scales,
        quantized.ranges,
        b"abc",
    )
    assert all(np.array_equal(loaded.kernels[name], kernel) for name, kernel in narrow.kernels.items())
    save_weights(narrow, tmp_path / "half.npz", np.float16)
    assert np.allclose(load_weights(tmp_path / "half.npz").kernels["conv12"], narrow.kernels["conv12"], atol=1e-4)


@pytest.mark.parametrize(
    ("keys", "arrays", "message"),
    [
        ({"classes": ["a", "b"]}, {}, "2 classes need 21"),
        ({"classes": ["a", "a", "b"]}, {}, "different names"),
        ({"format": 3}, {}, "later squeezedet"),
        ({"model": "resnet", "nodes": []}, {}, '"model" is "resnet"'),
        ({"input_size": [100]}, {}, "length 2.*input_size"),
        ({"std": [1, 0, 1]}, {}, "> 0.*std"),
        ({"anchors": None}, {}, "got `null`.*anchors"),
        ({"ranges": {"conv1": 3}}, {}, "ranges"),
        ({"input_size": [8192, 8192]}, {}, "past the limit"),
        ({"nodes": [{"op": "gelu", "name": "a", "inputs": ["input"]}]}, {}, "gelu"),
        ({"outputs": ["nowhere"]}, {}, "must name nodes"),
        ({}, {"fire2/squeeze1x1/bias": None}, "lacks array fire2/squeeze1x1/bias"),
        ({}, {"fire12/kernel": np.zeros(1)}, "extra array"),
        ({}, {"conv1/bias": np.zeros(3)}, "conv1 must be a kernel"),
        ({}, {"conv1/kernel": np.zeros((3, 3, 1, 16))}, "conv1 reads 1 channels, but is given 3"),
        ({}, {"conv1/kernel": np.full((3, 3, 3, 16), np.nan)}, "NaN"),
        ({}, {"conv1/bias": np.array([{}] * 16)}, "not readable"),
        ({}, {"conv1/bias": np.array(["x"] * 16)}, "not numbers"),
    ],
)
def test_weights_that_do_not_fit_are_refused(narrow, tmp_path, keys, arrays, message):
    save_weights(narrow, path := tmp_path / "a.npz")
    np.savez(path, **{name: array for name, array in (dict(np.load(path)) | arrays).items() if array is not None})
    described = path.with_suffix(".json")
    described.write_text(json.dumps(json.loads(described.read_text()) | keys))
    with pytest.raises(InputError, match=message) as error:
        load_weights(path)
    assert str(tmp_path) in str(error.value)


def test_the_backbone_is_turned_to_read_rgb(backbone):
    import h5py

    detector, _ = with_imagenet(new_detector("squeezedet", KITTI, (1248, 384)), backbone)
    with h5py.File(backbone) as file:
        assert np.array_equal(detector.kernels["conv1"], file["conv1/conv1_3/kernel:0"][()][:, :, ::-1])
    assert detector.normalisation.mean == (123.68, 116.779, 103.939)


def test_the_backbone_is_downloaded_once_and_a_failure_says_what_to_do(tmp_path):
    source = tmp_path / "some-weights.h5"
    with pytest.raises(InputError, match="--backbone=none"):
        cached_backbone(source.as_uri())
    source.write_bytes(b"<html>Sign in</html>")
    with pytest.raises(InputError, match="not a weights file"):
        cached_backbone(source.as_uri())
    source.write_bytes(b"\x89HDF and so on")
    cached_backbone(source.as_uri())
    source.unlink()
    assert cached_backbone(source.as_uri()).read_bytes() == b"\x89HDF and so on"
