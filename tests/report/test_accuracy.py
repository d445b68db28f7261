import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from scipy.special import expit

from compress.data.boxes import Detections
from compress.lite.metadata import with_threshold
from compress.lite.runner import LiteDetector
from compress.reports import detection_cache
from compress.reports.accuracy import assess
from compress.reports.comparison import compared
from compress.reports.detection_cache import DetectionCache
from compress.reports.detections import Pictures
from compress.reports.errors import threshold_note
from compress.reports.rows import ModelFile
from compress.reports.thresholds import tuned, with_thresholds
from tests.report.dots import CLASSES, dot_finder


@pytest.fixture
def inferences(monkeypatch):
    """Grows by one each time that a model is run on a picture."""
    calls, detect = [], LiteDetector.detect
    monkeypatch.setattr(LiteDetector, "detect", lambda *given: calls.append(1) or detect(*given))
    return calls


def test_the_threshold_is_the_tuning_splits_best_and_not_the_scored_splits(report, dots):
    full = report["models"][0]
    unlabelled, dimmest_labelled = expit((105 - 100) / 10), expit((120 - 100) / 10)
    assert full["threshold"] == pytest.approx((unlabelled + dimmest_labelled) / 2, abs=2e-3)
    assert full["threshold_from"] == {"split": "train", "images": 1}
    assert tuned(dots.models[:1], dots.scored)[0].threshold < full["threshold"] - 0.1


def test_the_report_names_what_was_planted(report):
    full, chosen = report["models"]
    assert [each["picture"] for each in chosen["lost"]["examples"]] == ["<b>dim&lt"]
    assert [each["picture"] for each in full["unlabelled"]["examples"]] == ["<iframe>*unlabelled*"]
    assert full["errors"]["confusion"] == {CLASSES[0]: {CLASSES[0]: 2}, CLASSES[1]: {CLASSES[1]: 2, CLASSES[0]: 1}}
    assert (full["errors"]["counts"]["missed"], chosen["errors"]["counts"]["missed"]) == (1, 2)
    assert chosen["map_difference"]["value"] == pytest.approx(chosen["map"] - full["map"])
    assert chosen["map_difference"]["low"] < chosen["map_difference"]["value"] < 0


def test_with_every_picture_scored_no_threshold_is_chosen(dots):
    models = [ModelFile(model.name, model.file, model.content) for model in dots.models]
    rows = compared(models, dots.chosen, Pictures(dots.data, "all", dots.data.samples), models)["models"]
    assert not any("threshold" in row for row in rows)
    assert "No threshold could be chosen for float" in threshold_note([rows[0] | {"name": "float"}])


def test_a_tuned_threshold_travels_in_the_file(dots, report, squeezedet, tmp_path):
    (model,) = with_thresholds(dots.models[:1], dots.tune)
    (tmp_path / "alone.tflite").write_bytes(model.content)
    found = squeezedet("detect", tmp_path / "alone.tflite", dots.tune.samples[0].path, "--json").json
    assert found["threshold"] == report["models"][0]["threshold"] != 0.4
    assert len(found["pictures"][0]["detections"]) == 3  # The fourth dot scores 0.62, and has no label.


def test_a_model_that_is_mostly_wrong_doubts_no_label(dots):
    few = replace(dots.scored, samples=[each for each in dots.scored.samples if each.id[:2] in ("<i", "co")])
    found = assess(dots.models[:1], None, few)[0]["unlabelled"]
    assert (found["count"], found["reliable"], found["examples"]) == (1, False, [])


def test_kept_detections_serve_copied_pictures_and_a_file_with_a_threshold(dots, tmp_path, monkeypatch, inferences):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    first = assess(dots.models, dots.chosen, dots.scored)
    assert len(inferences) == 2 * 5
    copies = [replace(each, path=Path(shutil.copy(each.path, tmp_path))) for each in dots.scored.samples]
    models = [replace(model, content=with_threshold(model.content, 0.3)) for model in dots.models]
    assert assess(models, dots.chosen, replace(dots.scored, samples=copies)) == first
    assert len(inferences) == 2 * 5
    shutil.copy(dots.tune.samples[0].path, copies[0].path)
    assert assess(models, dots.chosen, replace(dots.scored, samples=copies)) != first


def test_a_full_cache_forgets_the_model_that_was_used_longest_ago(tmp_path, monkeypatch):
    monkeypatch.setattr(detection_cache, "MAX_BYTES", 250_000)
    many = Detections(np.zeros((2000, 4)), np.zeros(2000, int), np.zeros(2000))  # 96 KB
    for model in ("a", "b", "a", "c"):
        with DetectionCache([model], tmp_path) as cache:
            cache.put("picture", {model: many})
    with DetectionCache(["a", "b", "c"], tmp_path) as cache:
        assert cache.get("picture").keys() == {"a", "c"}


def test_a_changed_file_under_the_same_name_is_run_again(dots, tmp_path):
    scored = replace(dots.scored, cache=tmp_path)
    (before,) = scored.found_by(dots.models[:1])
    (after,) = scored.found_by([replace(dots.models[0], content=dot_finder(400))])
    assert (sum(map(len, before)), sum(map(len, after))) == (6, 0)


@pytest.mark.parametrize("length", [0, 3, 500])
def test_a_cut_cache_file_is_made_again(dots, tmp_path, length):
    scored = replace(dots.scored, cache=tmp_path)
    (before,) = scored.found_by(dots.models[:1])
    (path,) = tmp_path.iterdir()
    path.write_bytes(path.read_bytes()[:length])
    (after,) = scored.found_by(dots.models[:1])
    assert [each.boxes.tolist() for each in after] == [each.boxes.tolist() for each in before]


def test_compare_gathers_the_same_findings_without_pictures(dots, report, written, squeezedet, tmp_path):
    for name, model in zip(("float", "small"), dots.models, strict=True):
        (tmp_path / f"{name}.tflite").write_bytes(model.content)
    files, out = sorted(tmp_path.iterdir()), tmp_path / "out"
    gathered = squeezedet(
        "compare", *files, f"--data={dots.data.root}", f"--out={out}", "--chosen=small", "--json"
    ).json
    for theirs, ours in zip(
        gathered["models"], json.loads((written / "report.json").read_text())["models"], strict=True
    ):
        for key in ("map", "threshold", "errors", "lost", "unlabelled", "map_difference"):
            assert theirs.get(key) == ours.get(key)
    assert "Lost to compression" in (out / "report.html").read_text()
    assert "image/jpeg" in (written / "report.html").read_text()
    for path in (*out.glob("*.*"), written / "report.json", written / "report.md"):
        assert "image/jpeg" not in path.read_text()
