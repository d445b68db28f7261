"""Other tools' detectors."""

import contextlib
import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from compress.data.boxes import Detections, iou, suppress
from compress.data.dataset import Dataset
from compress.data.formats import open_dataset
from compress.data.pictures import read_picture
from compress.errors import InputError
from compress.lite.builder import Grid
from compress.lite.heads.suppression import suppressed
from compress.lite.interface import Hints, interface_of
from compress.lite.runner import LiteDetector
from compress.metrics.scoring import class_map
from tests.android.samples import SSD_BOXES, put, ssd
from tests.lite.other_tools import SIDE, model_maker, yolo

WIDE = Image.new("RGB", (200, 100), (204,) * 3)  # Between grey bars, half of the frame: a mean of (204 + 114) / 2.
NAMES = Hints(class_names=("cat", "dog"))


def without_metadata(file):
    return file.replace(b"TFLITE_METADATA", b"SOMETHING_OTHER")


@pytest.mark.parametrize(
    ("made", "hints"),
    [
        ({}, Hints()),
        ({"note": "json"}, Hints()),
        ({"version": 5}, Hints()),
        ({"unit": SIDE}, Hints()),
        ({"channels_first": True}, Hints()),
        ({"kind": np.int8, "grid": Grid(0.0187, -14)}, Hints((-1, 1), ("a", "b"))),  # The file's own word wins.
        ({"note": None}, Hints((0, 1), ("cat", "dog"))),
        ({"note": None, "kind": np.int8, "grid": Grid(1 / 255, -128)}, NAMES),
        ({"note": None, "version": 5, "kind": np.uint8, "grid": Grid(1 / 255, 0)}, NAMES),
    ],
    ids=str,
)
def test_yolo_files_are_letterboxed_normalised_and_suppressed_by_class(made, hints):
    detector = LiteDetector(yolo(**made), hints=hints)
    found = detector.find(WIDE)
    assert [detector.classes[label] for label in found.labels] == ["cat", "dog"]
    np.testing.assert_allclose(found.scores, np.multiply([1, 0.5], 159 / 255), atol=0.004)
    np.testing.assert_allclose(found.boxes, [[50, 25, 150, 75]] * 2, atol=0.01)


@pytest.mark.parametrize(
    ("made", "hints", "cause"),
    [
        ({"note": None}, NAMES, "--input_range"),
        ({"note": None, "kind": np.int8, "grid": Grid(0.0187, -14)}, NAMES, "--input_range"),
        ({"note": None}, Hints((0, 1), ("cat",)), "2 classes, but --class_names has 1"),
        ({"note": None}, Hints((0, 255)), "not what"),
        ({"task": "pose"}, Hints(), "only detectors"),
    ],
    ids=str,
)
def test_nothing_is_guessed(made, hints, cause):
    with pytest.raises(InputError, match=f"y.tflite: .*{cause}"):
        LiteDetector(yolo(**made), "y.tflite", hints=hints).find(WIDE)


def test_model_makers_offsets_are_decoded_against_its_anchors():
    detector = LiteDetector(model_maker())
    (found,) = detector.listed(detector.find(WIDE))
    assert found == {"label": "cat", "score": pytest.approx(1 / (1 + np.exp(-2)), abs=1e-5), "box": [50, 25, 90, 75]}


def test_a_name_in_another_letter_case_is_taken_only_if_none_is_spelt_so():
    data = Dataset(Path(), "yolo", "voc_ap", ("k", "K", "car", "bus"), ())
    assert class_map(("K", "k", "CAR", "Bus", "bus"), data).tolist() == [1, 0, 2, -1, 3]
    assert interface_of(ssd(labels=b"K\nk\nCar"), hints=Hints(renames=(("k", "a"), ("car", "b")))).labels == (
        "K",
        "a",
        "b",
    )


def test_the_standard_operators_outputs_are_found_in_any_order_with_no_metadata():
    detector = LiteDetector(without_metadata(ssd(order=("score", "location", "number of detections", "category"))))
    found = detector.find(Image.new("RGB", (200, 100), (0, 0, 204)))
    assert ([detector.classes[label] for label in found.labels], detector.interface.named) == (["2"], False)
    np.testing.assert_allclose(found.boxes, SSD_BOXES[[2]] * (200, 100, 200, 100), atol=0.01)


@given(st.integers(0, 10**6))
def test_suppression_of_many_boxes_keeps_what_that_of_few_does(seed):
    rng = np.random.default_rng(seed)
    corners = rng.random((60, 2))
    found = Detections(np.hstack([corners, corners + 0.5]), rng.integers(0, 3, 60), np.linspace(1, 0, 60))
    np.testing.assert_array_equal(suppressed(found, 0.4, 12).scores, suppress(found, 0.4, 12).scores)


@given(st.data())
def test_a_damaged_file_is_refused_or_read_but_never_crashes(data):
    damaged = bytearray(data.draw(st.sampled_from([yolo(), yolo(note="json"), model_maker()])))
    for place in data.draw(st.lists(st.integers(0, len(damaged) - 1), min_size=1, max_size=30)):
        damaged[place] = data.draw(st.integers(0, 255))
    with contextlib.suppress(InputError):
        assert interface_of(bytes(damaged)).labels


@pytest.mark.parametrize("name", ["yolov8n-int8", "ssd-mobilenet-v1-uint8"])
def test_published_models_find_the_labelled_horse_and_rider(shared, name):
    data = open_dataset(shared / "data" / "voc-small")
    sample = next(sample for sample in data.samples if sample.id == "000879")
    detector = LiteDetector((shared / "models" / f"{name}.tflite").read_bytes())
    found = detector.listed(detector.find(read_picture(sample.path), 0.6))
    assert sorted(each["label"] for each in found) == ["horse", "person"]
    for each in found:
        assert max(iou(np.array(each["box"]), np.array(x.box)) for x in sample.labels if x.name == each["label"]) > 0.6


@pytest.mark.parametrize(
    "names", ["cat, dog", "names.txt", "list.yaml", "numbered.yml"], ids=lambda names: names.split(".")[0]
)
@pytest.mark.parametrize("kind", ["yolo", "coco"])
def test_boxes_written_as_labels_are_read_back_as_the_same_boxes(squeezedet, tmp_path, monkeypatch, kind, names):
    monkeypatch.chdir(tmp_path)
    put(Path("names.txt"), "# pets\r\ncat\r\n\r\ndog\r\n")
    put(Path("list.yaml"), "nc: 2\nnames: [cat, dog]\n")
    put(Path("numbered.yml"), "names:\n  1: dog\n  0: cat\n")
    model = put(Path("y.tflite"), yolo(note=None))
    put(Path("in/a.png"), WIDE)
    put(Path("in/b.png"), Image.new("RGB", (50, 50)))
    flags = ["--input_range=0,1", f"--class_names={names}", "--threshold=0.2", f"--labels={kind}", "--out=in"]
    assert squeezedet("detect", model, "in", *flags).status == 0
    full, empty = open_dataset(Path("in"), unlabelled="background").samples
    assert ([label.name for label in full.labels], empty.labels) == (["cat", "dog"], ())
    np.testing.assert_allclose(full.boxes(), [[50, 25, 150, 75]] * 2, atol=0.01)
    assert len(json.loads(Path("in/boxes.json").read_text())["pictures"]) == 2


def test_commands_ask_for_what_the_file_does_not_say(squeezedet, scenes, tmp_path):
    model, picture = put(tmp_path / "y.tflite", yolo(note=None)), put(tmp_path / "in/a.png", WIDE)
    assert squeezedet("detect", model, picture, "--json").refused("y.tflite", "--input_range")
    assert squeezedet("detect", model, picture, "--input_range=1,0").refused("--input_range", "0,1")
    assert squeezedet("evaluate", model, f"--data={scenes}", "--input_range=0,1").refused("--class_names")
    put(tmp_path / "in/a.jpg", WIDE)
    assert squeezedet("detect", model, tmp_path / "in", "--labels=yolo", f"--out={tmp_path}").refused("labels/a.txt")
