from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from compress.errors import InputError
from compress.lite.export import export
from compress.lite.runner import LiteDetector, latencies_ms
from compress.tasks.convdet.task import head_of
from tests.android.samples import SSD_BOXES, narrow_detector, no_detector, ours, picture, ssd, with_labels

COLOUR = Image.new("RGB", (200, 100), (102, 153, 204))  # The SSD scores its classes 0.4, 0.6 and 0.8 on this.
PER_CHANNEL = ([120.0, 110.0, 100.0], [50.0, 60.0, 70.0])


@pytest.mark.parametrize(
    "made",
    [
        {},
        {"kind": np.int8},
        {"kind": np.float32},
        {"kind": np.float32, "normalisation": PER_CHANNEL, "trained_on": PER_CHANNEL},
        {"order": ("score", "location", "number of detections", "category")},
        {"box_order": (0, 1, 2, 3)},
        {"box_order": (3, 0, 1, 2)},
        {"labels": b"???\ncar\n???\ntree\n"},
        {"labels": b"\xef\xbb\xbfcar\r\n???\r\ntree"},
    ],
    ids=str,
)
def test_other_tools_detectors_are_read_as_their_metadata_says(made):
    detector = LiteDetector(ssd(**made))
    found = detector.find(COLOUR)
    assert [detector.classes[label] for label in found.labels] == ["tree", "car"]
    np.testing.assert_allclose(found.scores, [0.8, 0.4], atol=0.005)
    np.testing.assert_allclose(found.boxes, SSD_BOXES[[2, 0]] * (200, 100, 200, 100), atol=0.01)


@pytest.mark.parametrize(
    ("made", "cause"),
    [
        ({"kind": np.float32, "normalisation": None}, "no mean and std"),
        ({"kind": np.float32, "normalisation": ([0], [0])}, "mean and std are unusable"),
        ({"labels": b"car\nsign\n"}, "found class 2, but has 2 labels"),
        ({"labels": b""}, "no labels"),
        ({"labels": b"caf\xe9\n"}, "damaged"),
        ({"box_type": 3}, "four edges"),
        ({"order": ("location", "category")}, "not a detector's four"),
    ],
)
def test_a_detector_that_would_be_misread_is_refused(made, cause):
    with pytest.raises(InputError, match=f"ssd.tflite: .*{cause}"):
        LiteDetector(ssd(**made), "ssd.tflite").find(COLOUR)


def test_a_real_class_called_background_keeps_its_place():
    assert LiteDetector(with_labels(ours(), "background\nsign\ntree\n")).classes[0] == "background"


@pytest.mark.parametrize("int8", [False, True])
def test_a_file_that_ends_at_the_head_finds_what_the_whole_one_does(int8):
    whole, head = (LiteDetector(ours(int8, postprocess)).find(picture(), 0.2) for postprocess in (True, False))
    assert len(whole) > 5 and len(set(whole.labels)) > 1
    assert all((np.diff(found.scores) <= 0).all() for found in (whole, head))
    # In int8 different anchors get the very same score, and either may then come first.
    whole, head = (found[np.lexsort((*found.boxes.T.round(), found.labels))] for found in (whole, head))
    np.testing.assert_array_equal(whole.labels, head.labels)
    np.testing.assert_allclose(whole.scores, head.scores, atol=1e-4)
    np.testing.assert_allclose(whole.boxes, head.boxes, atol=0.01)


def test_a_box_outside_the_picture_does_not_crowd_out_the_rest():
    detector = narrow_detector()
    detector.kernels["conv12"][..., head_of(detector).parts["offsets"]] *= 7
    whole, head = (LiteDetector(export(detector, postprocess)).find(picture(), 0.2) for postprocess in (True, False))
    assert (head.boxes[:, 2:] == head.boxes[:, :2]).any()
    np.testing.assert_allclose(whole.boxes, head.boxes, atol=0.01)


def test_threads_that_share_a_detector_get_their_own_answers():
    detector, pictures = LiteDetector(ours()), [picture(seed=seed) for seed in range(40)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(detector.find, pictures))
    for each, found in zip(pictures, together, strict=True):
        np.testing.assert_array_equal(found.boxes, detector.find(each).boxes)


def test_any_model_can_be_timed():
    assert len(latencies_ms([no_detector(), ssd(np.float32), ours(True)], 1, 2)) == 3
