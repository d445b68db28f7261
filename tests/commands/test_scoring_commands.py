"""`evaluate` and `compare`."""

import json
import subprocess
import sys
import zlib

import pytest
from PIL import Image

from compress.models.weights import save_weights
from tests.android.samples import (
    SSD_BOXES,
    android_project,
    contents,
    narrow_detector,
    no_detector,
    ours,
    picture,
    put,
    run_folder,
    ssd,
)

OBJECT = "<object><name>{}</name><bndbox><xmin>{}</xmin><ymin>{}</ymin><xmax>{}</xmax><ymax>{}</ymax></bndbox></object>"


@pytest.fixture
def data(tmp_path):
    """The SSD finds the scored car, and one of two trees: the other is not where it looks. Its APs are 100 and 50."""
    root = tmp_path / "data"
    objects = [("lime", "car", 0), ("red", "car", 0), ("blue", "tree", 2), ("navy", "tree", 1)]
    for i, (colour, name, box) in enumerate(objects):
        put(root / f"JPEGImages/{i}.jpg", Image.new("RGB", (200, 100), colour))
        entry = OBJECT.format(name, *(SSD_BOXES[box] * (200, 100, 200, 100)).round())
        put(root / f"Annotations/{i}.xml", f"<annotation><filename>{i}.jpg</filename>{entry}</annotation>")
    put(root / "ImageSets/Main/train.txt", "0\n")
    put(root / "ImageSets/Main/val.txt", "1\n2\n3\n")
    return f"--data={root}"


def test_evaluate_prints_the_row_of_anyones_detector(squeezedet, data, tmp_path):
    row = squeezedet("evaluate", put(tmp_path / "ssd.tflite", ssd()), data, "--json").json
    assert (row["ap"], row["map"], row["data"]["images"]) == ({"car": 100, "tree": 50}, 75, 3)
    assert (row["bytes"], row["download_bytes"]) == (len(ssd()), len(zlib.compress(ssd(), 9)))
    out = squeezedet("evaluate", tmp_path / "ssd.tflite", data).out
    assert "75.00" in out and "not on a phone" in out


def test_evaluate_and_compare_give_one_file_the_same_row(squeezedet, data, tmp_path):
    model = put(tmp_path / "m.tflite", ours(True))
    alone, among = (squeezedet(command, model, data, "--json").json for command in ("evaluate", "compare"))
    keys = ("name", "file", "bytes", "download_bytes", "map", "ap", "parameters", "sparsity", "levels")
    assert [alone[key] for key in keys] == [among["models"][0][key] for key in keys]
    assert alone["parameters"] == narrow_detector().parameters


def test_classes_under_other_names_are_pointed_out_and_can_be_renamed(squeezedet, data, tmp_path):
    model = put(tmp_path / "ssd.tflite", ssd(labels=b"CAR\n???\nPlant\n"))
    plain = squeezedet("evaluate", model, data, "--json")
    assert plain.json["map"] == 50 and "has no class tree" in plain.err
    renamed = squeezedet("evaluate", model, data, "--rename=plant:tree", "--json")
    assert (renamed.json["map"], renamed.json["bytes"], renamed.err) == (75, model.stat().st_size, "")


def test_weights_their_file_and_its_head_score_the_same(squeezedet, scenes, tmp_path):
    about = {"anchors": ((20, 20), (26, 14), (16, 26))}
    save_weights(narrow_detector(**about), tmp_path / "w.npz")
    run = run_folder(tmp_path / "run", "whole", other=(ssd(), {}), whole=(ours(**about), {}))
    paths = (tmp_path / "w.npz", run, put(tmp_path / "head.tflite", ours(False, False, **about)))
    maps = [squeezedet("evaluate", path, f"--data={scenes}", "--json").json["map"] for path in paths]
    assert maps[0] > 0 and maps == pytest.approx([maps[0]] * 3, rel=0.01)


def test_evaluate_scores_kittis_own_labels_as_perfect_results(squeezedet, shared, tmp_path):
    root = shared / "data" / "kitti-small"
    for labels in (root / "training" / "label_2").iterdir():
        lines = [line for line in labels.read_text().splitlines() if not line.startswith("DontCare")]
        put(tmp_path / labels.name, "".join(f"{line} 0.9\n" for line in lines))
    row = squeezedet("evaluate", f"--detections={tmp_path}", f"--data={root}", "--json").json
    assert row["ap"]["Car"] == {"easy": 100, "moderate": 100, "hard": 100}


def test_evaluate_names_what_is_wrong(squeezedet, data, tmp_path):
    model = put(tmp_path / "m.tflite", ssd(labels=b"a\nb\nc\n"))
    assert squeezedet("evaluate", data).refused("MODEL")
    assert squeezedet("evaluate", model).refused("--data")
    assert squeezedet("evaluate", model, data).refused("m.tflite", "car, tree", "a, b, c", "--rename")
    assert squeezedet("evaluate", model, data, "--rename=a").refused("--rename", "pairs")
    assert squeezedet("evaluate", put(model, no_detector()), data).refused("m.tflite", "no metadata")
    assert squeezedet("evaluate", f"--detections={tmp_path / 'gone'}", data).refused("gone", "no such folder")


def test_compare_weighs_any_model_and_scores_those_that_it_can(squeezedet, data, tmp_path):
    paths = put(tmp_path / "table.tflite", no_detector()), put(tmp_path / "ssd.tflite", ssd())
    done = squeezedet("compare", *paths, data, "--json")
    rows = [(row["name"], row["bytes"], row.get("map")) for row in done.json["models"]]
    assert rows == [("table", len(no_detector()), None), ("ssd", len(ssd()), 75)]
    assert "not scored" in done.err and "table.tflite" in done.err
    assert "75.00" in squeezedet("compare", *paths, data).out
    assert squeezedet("compare", *paths, data, f"--out={tmp_path / 'out'}").refused("table.tflite", "--out")
    assert not (tmp_path / "out").exists()


def test_compare_gathers_runs_into_a_folder_that_can_be_shipped(squeezedet, data, tmp_path):
    runs = [run_folder(tmp_path / name, "q", float=(ours(), {}), q=(ours(True, licence=name), {})) for name in "ab"]
    out = tmp_path / "out"
    for _ in range(2):
        printed = squeezedet("compare", *runs, data, f"--out={out}", "--chosen=b-q", "--json").json
    assert printed == json.loads((out / "report.json").read_text())
    assert contents(out / "models").keys() == {"float.tflite", "a-q.tflite", "b-q.tflite"}
    assert all("map_difference" in row for row in printed["models"][1:])
    assert "a-q" in (out / "chart.svg").read_text()
    assert squeezedet("ship", out, f"--app={android_project(tmp_path / 'app')}", "--json").json["licence"] == "b"


@pytest.mark.parametrize("theirs", [["models/m.tflite"], ["report.md"], ["report.json"], ["flags.txt", "stages/a"]])
def test_compare_writes_over_nothing_of_the_users(squeezedet, tmp_path, theirs):
    for name in theirs:
        put(tmp_path / "out" / name, "mine")
    assert squeezedet("compare", put(tmp_path / "m.tflite", ssd()), f"--out={tmp_path / 'out'}").refused("out")
    assert contents(tmp_path / "out") == dict.fromkeys(theirs, b"mine")


def test_compare_names_what_is_wrong(squeezedet, tmp_path):
    model = put(tmp_path / "m.tflite", ssd())
    unknown = put(tmp_path / "odd.tflite", ssd().replace(b"Detection_Post", b"Something_Else"))
    assert squeezedet("compare").refused("something to compare")
    assert squeezedet("compare", model, "--chosen=x").refused("--chosen=x")
    assert squeezedet("compare", model, unknown).refused("odd.tflite", "Something_Else")
    assert squeezedet("compare", model, tmp_path).refused("report.json")


def test_commands_that_only_read_a_model_never_import_tensorflow(data, tmp_path):
    model, app = put(tmp_path / "m.tflite", ours(True)), android_project(tmp_path / "app")
    commands = [
        ["detect", model, put(tmp_path / "a.png", picture())],
        ["evaluate", model, data],
        ["compare", model, data, "--out=gathered"],
        ["ship", "gathered", f"--app={app}"],
        ["benchmark", model, "--threads=1", "--rounds=1"],
    ]
    script = f"""
import json, sys
from pipelines.cli import main
for command in json.loads({json.dumps(commands, default=str)!r}):
    assert main(command) == 0, command
    assert not {{"tensorflow", "tf_keras", "keras"}} & sys.modules.keys(), command
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
