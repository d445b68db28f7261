import json
from dataclasses import replace

import numpy as np
import pytest

from compress.errors import InputError
from compress.models.backbone import cached_backbone, with_backbone
from compress.models.detector import Description, new_detector
from compress.models.weights import load_weights, save_weights

KITTI = Description("squeezedet", ("Car", "Pedestrian", "Cyclist"), (1248, 384), ((36, 37),) * 9)


def test_squeezedet_has_the_papers_size_and_grid():
    detector = new_detector(KITTI)
    assert detector.parameters == 2_082_120
    assert detector.head().grid == (78, 24)
    assert new_detector(replace(KITTI, input_size=(1242, 375), padding="valid")).head().grid == (76, 22)
    assert new_detector(KITTI, head_size=1).kernels["conv12"].shape == (1, 1, 768, 72)


def test_weights_come_back_as_saved(narrow, tmp_path):
    quantized = replace(narrow, steps={"conv1": [0.5]}, ranges={"conv1": (0.0, 6.0)})
    save_weights(quantized, tmp_path / "a.npz")
    assert load_weights(tmp_path / "a.json").digest == quantized.digest
    save_weights(narrow, tmp_path / "half.npz", np.float16)
    assert np.allclose(load_weights(tmp_path / "half.npz").kernels["conv12"], narrow.kernels["conv12"], atol=1e-4)


@pytest.mark.parametrize(
    ("keys", "arrays", "message"),
    [
        ({"classes": ["a", "b"]}, {}, "2 classes need 21"),
        ({"classes": ["a", "a", "b"]}, {}, "different names"),
        ({"format": 2}, {}, "later squeezedet"),
        ({"model": "resnet"}, {}, '"model" is "resnet"'),
        ({"input_size": [100]}, {}, r"\[width, height\]"),
        ({"std": [1, 0, 1]}, {}, "positive"),
        ({"anchors": None}, {}, '"anchors" is null'),
        ({"ranges": {"conv1": 3}}, {}, '"ranges"'),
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

    detector = with_backbone(new_detector(KITTI), backbone)
    with h5py.File(backbone) as file:
        assert np.array_equal(detector.kernels["conv1"], file["conv1/conv1_3/kernel:0"][()][:, :, ::-1])
    assert detector.description.mean == (123.68, 116.779, 103.939)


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
