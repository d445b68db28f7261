"""`squeezedet run` on another tool's model."""

import shutil

import numpy as np
import pytest

from compress.budget.distance import Distance
from compress.data.boxes import Detections
from compress.lite.export import export
from compress.lite.interface import Hints
from compress.metrics.agreement import detection_agreement, paired_boxes
from compress.models.outside import original_at
from compress.reports.rows import ModelFile
from compress.stages.outside import outside_plan
from compress.stages.runner import calibration_of, run_stages
from compress.stages.settings import Settings
from compress.stages.timings import timings_of
from compress.system.framework import tf
from compress.tasks.outside.terms import of_detections
from compress.training.loop import Job, train
from compress.training.recipe import Recipe
from compress.training.store import Store
from tests.android.samples import android_project
from tests.outside.samples import FLAGS, HINTS, answers, outward, pictures
from tests.outside.yolo import exported_yolo

PIXELS, LABELS = pictures(30, seed=2)


@pytest.fixture
def run(squeezedet, files, folders, tmp_path):
    (tmp_path / "int8.tflite").write_bytes(files["int8"])

    def call(*flags, weights="int8.tflite", data=folders):
        given = f"--weights={tmp_path / weights}", f"--data={data}", f"--out={tmp_path}/run"
        return squeezedet("run", *given, "--minutes=0", "--json", *flags)

    return call


def shipped(tmp_path, name="quantize"):
    return (tmp_path / "run" / "models" / f"{name}.tflite").read_bytes()


def test_a_keras_classifier_is_scored_on_its_folders(run, keras_model, tmp_path):
    keras_model.save(tmp_path / "m.keras")
    report = run("--max_size=12KB", *FLAGS, weights="m.keras").json
    original, int8, *_, small = report["models"]
    assert [row["name"] for row in report["models"]] == ["original", "int8", "quantize"]
    assert small["download_bytes"] <= 12_000 < 0.6 * int8["download_bytes"]
    assert original["top1"] > 90 and small["top1"] > 90 and small["map"] is None
    assert outward(shipped(tmp_path)) == outward(shipped(tmp_path, "original"))
    assert (answers(shipped(tmp_path), PIXELS).argmax(1) == LABELS).mean() > 0.9


def test_every_stage_distils_with_no_labels(run, files, folders, tmp_path):
    (tmp_path / "photos").mkdir()
    for path in folders.glob("*/*.png"):
        shutil.copy(path, tmp_path / "photos")
    stages = "--stages=slim,prune,cluster,quantize", "--steps=slim:4,prune:4,cluster:4,quantize:4", "--sparsity=0.3"
    report = run(*stages, "--optimizer=adam", "--max_size=11KB", data=tmp_path / "photos").json
    original, *_, small = report["models"]
    assert shipped(tmp_path, "original") == files["int8"] and outward(shipped(tmp_path)) == outward(files["int8"])
    assert (original["agreement"], original["map"], report["data"]["metric"]) == (100, None, "agreement")
    assert small["agreement"] > 90 and small["download_bytes"] <= 11_000
    assert {"prune", "cluster", "quantize"} <= set(report["training"])


def test_harmful_distillation_is_not_kept(files, folders):
    def quantized(**given):
        settings = Settings.of({"minutes": 0, "max_size": 9000, "stages": ("quantize",)} | given, has_weights=True)
        plan = outside_plan(ModelFile("original", "m.tflite", files["int8"], hints=HINTS), folders, settings)
        *_, result = run_stages(plan)
        return Distance(plan.start.model, calibration_of(plan), settings.search.drop_in_batches)(result.model)

    assert quantized(steps=(("quantize", (6,)),), optimizer="adam", learning_rate=100.0) <= quantized() * 1.001


def test_blazeface_trains(shared, folders):
    original = original_at(shared / "models" / "blazeface-float16.tflite", Hints((-1.0, 1.0)))
    plan = outside_plan(original, folders, Settings.of({"speedup": 1.1}, has_weights=True))
    job = Job(plan.start.model, Recipe(optimizer="adam"), 1, teacher=plan.start.model)
    assert train(job, plan.mosaics)[1].losses == [pytest.approx(0, abs=1e-3)]


def test_minutes_that_slim_does_not_need_go_to_quantize(files, folders, monkeypatch):
    settings = Settings.of({"minutes": 7, "max_size": 10**6}, has_weights=True)
    plan = outside_plan(ModelFile("original", "m.tflite", files["int8"], hints=HINTS), folders, settings)
    monkeypatch.setattr("compress.stages.quantize.apply", lambda model, *_: model)
    seconds = {}
    list(run_stages(plan, lambda stage, _, length: seconds.update({stage: length.seconds}) or Store()))
    assert seconds == {"slim": 4 * 60, "quantize": 7 * 60}


def test_the_forecast_does_not_time_reading_the_model_as_part_of_each_picture(files, folders, monkeypatch):
    plan = outside_plan(ModelFile("original", "m.tflite", files["int8"], hints=HINTS), folders, Settings())
    readings = []
    monkeypatch.setattr("compress.stages.outside.detector_interface", readings.append)
    timings_of(plan)
    assert len(readings) <= 1


def test_other_classes_are_silenced(run, tmp_path):
    report = run("--classes=red,blue", "--stages=quantize", "--max_size=12KB", *FLAGS).json
    scores = answers(shipped(tmp_path), PIXELS)
    assert (scores[:, 1] == scores.min(1)).all() and scores[:, 1].max() < 0.05  # as low as its int8 logits go
    assert (scores.argmax(1) == LABELS)[LABELS != 1].all()
    assert report["models"][-1]["top1"] > 90


def test_a_detector_gets_map_and_the_pictures_that_differ(run, trained, scenes, tmp_path):
    (tmp_path / "detector.tflite").write_bytes(file := export(trained))
    report = run("--stages=quantize", "--max_size=40KB", weights="detector.tflite", data=scenes).json
    original, *_, small = report["models"]
    assert outward(shipped(tmp_path)) == outward(file)
    assert original["map"] - 10 < small["map"] and 70 < small["agreement"] <= 100
    page = (tmp_path / "run" / "report.html").read_text()
    assert "differs most" in page and small["differences"][0]["picture"] in page


def test_ultralytics_channels_first_export_goes_through_every_command(run, squeezedet, scenes, tmp_path):
    (original := tmp_path / "yolo.tflite").write_bytes(file := exported_yolo())
    report = run("--max_size=40KB", weights=original.name, data=scenes).json
    small, data = report["models"][-1], f"--data={scenes}"
    assert outward(shipped(tmp_path)) == outward(file)
    assert small["download_bytes"] <= 40_000 < report["models"][0]["download_bytes"] and small["agreement"] > 80

    ours = tmp_path / "run" / small["file"]
    assert squeezedet("evaluate", ours, data, "--json").json["map"] == small["map"]
    rows = squeezedet("compare", original, ours, data, "--json").json["models"]
    assert [row["map"] for row in rows] == [report["models"][0]["map"], small["map"]]
    (row,) = squeezedet("robustness", ours, data, "--kinds=blur", "--strengths=1", "--json").json["models"]
    assert row["map"] == small["map"]
    picture = min(scenes.rglob("*.jpg"))
    assert (
        squeezedet("detect", ours, picture, "--threshold=0.1", "--labels=yolo", f"--out={tmp_path}/found").status == 0
    )
    assert (tmp_path / "found" / "labels" / f"{picture.stem}.txt").read_text()
    assert squeezedet("ship", tmp_path / "run", f"--app={android_project(tmp_path / 'app')}").status == 0
    assert [path.read_bytes() for path in (tmp_path / "app").rglob("*.tflite")] == [shipped(tmp_path)]


@pytest.mark.parametrize(
    ("flag", "cause"),
    [
        ("--stages=train", "not trained"),
        ("--nms_iou=0.5", "keeps its own"),
        ("--input_size=64x64", "takes 24x24"),
        ("--classes=pink", "no class 'pink'"),
    ],
)
def test_what_a_drop_in_cannot_do_is_refused(run, flag, cause):
    assert run(flag).refused("int8.tflite", cause)


def test_agreement_counts_what_is_lost_and_what_is_new():
    boxes = np.arange(4)[:, None] * 20.0 + [0, 0, 10, 10]
    theirs = Detections(boxes, np.zeros(4, int), np.array([0.9, 0.8, 0.7, 0.6]))
    wrong_first = Detections(boxes, np.array([1, 0, 0, 0]), theirs.scores)
    found = [detection_agreement([paired_boxes(ours, theirs)]) for ours in (theirs, theirs[:2], wrong_first)]
    assert found == pytest.approx([100, 50, 75 * 3 / 4])


def test_a_class_that_the_pictures_lack_still_counts():
    logits = tf.constant([[[3.0, -12.0], [-12.0, -12.0]]])  # an object of the first class, and nothing
    with tf.GradientTape() as tape:
        tape.watch(logits)
        scores = tf.sigmoid(logits)
        terms = tf.concat(of_detections(scores, tf.zeros((1, 2, 4)), tf.stop_gradient(scores)), -1)
    ((found, lacking), empty) = np.square(tape.jacobian(terms, logits)).sum((0, 1, 2, 3))
    assert lacking > found / 10 and empty.max() < found / 1e6
