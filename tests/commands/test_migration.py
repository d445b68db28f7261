"""Weights and a run folder that 0.4.0 wrote."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import compress
from compress.lite.runner import LiteDetector

STORED = Path(__file__).parents[1] / "stored" / "0.4.0"


@pytest.fixture
def old_report(scenes, tmp_path, monkeypatch, quick_int8):
    """The current folder is as 0.4.0 left it."""
    shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    shutil.copytree(scenes, tmp_path / "scenes", ignore=shutil.ignore_patterns("ImageSets"))
    monkeypatch.chdir(tmp_path)
    return json.loads(Path("run/report.json").read_text())


def ids(run, split):
    return Path(run, "splits", f"{split}.txt").read_text().split()


def test_quantized_weights_export_to_the_detections_of_their_file(scenes, tmp_path):
    model = compress.load_weights(STORED / "run/weights/quantize.npz")
    then, now = LiteDetector((STORED / "run/models/quantize.tflite").read_bytes()), LiteDetector(compress.export(model))
    assert now.classes == then.classes == ("car", "sign", "tree")
    for path in sorted(scenes.glob("JPEGImages/*"))[:10]:
        expected, found = (detector.find(Image.open(path)) for detector in (then, now))
        assert len(expected) and np.array_equal(found.labels, expected.labels)
        np.testing.assert_allclose(found.scores, expected.scores, atol=1e-6)
        np.testing.assert_allclose(found.boxes, expected.boxes, atol=1e-3)
    compress.save_weights(model, tmp_path / "again")
    assert compress.export(compress.load_weights(tmp_path / "again.npz")) == compress.export(model)


def test_weights_and_files_score_as_their_report_says(old_report, squeezedet):
    reported = {row["name"]: row["map"] for row in old_report["models"]}
    for path, name in (("run", "quantize"), ("run/weights/float.npz", "float")):
        row = squeezedet("evaluate", path, "--data=scenes", "--split=run/splits/scored.txt", "--json").json
        assert row["map"] == pytest.approx(reported[name], abs=0.01)


def test_a_run_folder_keeps_its_float_model_and_its_splits(old_report, squeezedet):
    before = compress.load_weights("run/weights/float.npz")
    outcome = squeezedet("run", "--flagfile=run/flags.txt", "--json")
    assert [line for line in outcome.err.splitlines() if "starting" in line] == ["quantize: starting"]
    after = compress.load_weights("run/weights/float.npz")
    assert all(np.array_equal(after.kernels[name], kernel) for name, kernel in before.kernels.items())
    assert after.seen and outcome.json["training"]["train"] == old_report["training"]["train"]
    assert all(ids("run", split) == ids(STORED / "run", split) for split in ("train", "tune", "scored"))
    assert outcome.json["models"][0]["map"] == pytest.approx(old_report["models"][0]["map"], abs=0.01)


def test_its_model_is_not_scored_on_what_it_learnt_from_though_the_draw_has_changed(old_report, squeezedet):
    trained_on = set(ids("run", "train"))
    drawn = set(compress.load_data("scenes").splits["val"])
    assert drawn & trained_on
    assert squeezedet("evaluate", "run", "--data=scenes", "--json").json["data"]["images"] == len(drawn - trained_on)
    flags = ["--data=scenes", "--weights=run", "--out=next", "--stages=slim", "--max_size=1MB", "--minutes=0"]
    assert squeezedet("run", *flags).status == 0
    assert trained_on.isdisjoint(ids("next", "scored") + ids("next", "tune"))
