import json
import subprocess
import sys
from collections import Counter

import pytest
from PIL import Image

from compress.data import corruptions
from compress.metrics import robustness
from tests.report.dots import dot_finder, write_dots


@pytest.fixture(scope="module")
def given(tmp_path_factory):
    """Two models and their data. Dots run from 100 to 250 in brightness, and the dull model misses those under 150."""
    folder = tmp_path_factory.mktemp("robustness")
    pictures = {f"p{level}": [(0, 0, level, 0), (2, 1, level, 1)] for level in (100, 140, 200, 250)}
    for name, least in (("keen", 100), ("dull", 200)):
        (folder / f"{name}.tflite").write_bytes(dot_finder(least))
    return (
        folder / "keen.tflite",
        folder / "dull.tflite",
        f"--data={write_dots(folder / 'data', {'train': {'t': []}, 'val': pictures})}",
    )


def test_each_model_is_scored_at_five_strengths_of_five_changes(squeezedet, given):
    keen, dull = squeezedet("robustness", *given, "--json").json["models"]
    assert Counter(change["kind"] for change in keen["changes"]) == dict.fromkeys(robustness.CORRUPTIONS, 5)
    assert ("blur", 2) in {(change["kind"], change["amount"]) for change in keen["changes"]}
    # Darkened to 0.7, 0.5, 0.35, 0.2 and 0.1, this share of the dots is still over the 47 that the keen model needs.
    assert [change["map"] for change in keen["changes"][:5]] == [100, 100, 75, 25, 0]
    assert (keen["map"], dull["map"]) == (100, 50)


def test_a_change_scores_as_evaluate_does_on_changed_files(squeezedet, given, tmp_path):
    root = write_dots(
        tmp_path, {"train": {"t": []}, "val": {f"p{level}": [(1, 0, level, 0)] for level in (60, 100, 250)}}
    )
    (row,) = squeezedet("robustness", given[0], f"--data={root}", "--kinds=blur", "--strengths=2", "--json").json[
        "models"
    ]
    for path in (root / "JPEGImages").iterdir():
        corruptions.blur(Image.open(path), 1).save(path)
    changed = squeezedet("evaluate", given[0], f"--data={root}", "--json").json
    assert 0 < row["changes"][0]["map"] == changed["map"] < row["map"]


def test_a_picture_is_decoded_once_and_changed_once_for_all_models(squeezedet, given, monkeypatch):
    calls, read, apply = [], robustness.read_picture, robustness.Change.apply
    monkeypatch.setattr(robustness, "read_picture", lambda path: calls.append("read") or read(path))
    monkeypatch.setattr(robustness.Change, "apply", lambda *each: calls.append("change") or apply(*each))
    outcome = squeezedet("robustness", *given, "--kinds=blur,colour", "--strengths=3,1", "--max_images=3")
    assert Counter(calls) == {"read": 3, "change": 3 * 4}
    titles = [line.split("  ")[0] for line in outcome.out.splitlines()[1:]]
    assert titles == ["unchanged", "blur 0.5 px", "blur 2 px", "colour ×0.8", "colour ×0.4"]


def test_the_folder_holds_only_what_the_last_command_asked_for(squeezedet, given, tmp_path):
    squeezedet("robustness", *given, "--kinds=blur,colour", "--strengths=1", f"--out={tmp_path}")
    assert (tmp_path / "robustness.html").read_text().count("image/jpeg") == 2
    printed = squeezedet("robustness", *given, "--kinds=blur", f"--out={tmp_path}", "--pictures=false", "--json").json
    assert "image/jpeg" not in (tmp_path / "robustness.html").read_text()
    assert [path.name for path in tmp_path.glob("*.svg")] == ["robustness-blur.svg"]
    assert json.loads((tmp_path / "robustness.json").read_text()) == printed


@pytest.mark.parametrize(
    ("flag", "fix"), [("--kinds=fog", "brightness, blur"), ("--strengths=6", "1 to 5"), ("--max_images=0", "least 1")]
)
def test_bad_flags_are_refused(squeezedet, given, flag, fix):
    assert squeezedet("robustness", *given, flag).refused(flag, fix)


def test_a_missing_model_or_data_set_is_refused(squeezedet, given):
    assert squeezedet("robustness", given[2]).refused("needs a model")
    assert squeezedet("robustness", given[0]).refused("--data")


def test_tensorflow_is_never_imported(given):
    script = "import sys, pipelines.cli; sys.exit(pipelines.cli.main() or 'tensorflow' in sys.modules)"
    command = [sys.executable, "-c", script, "robustness", *given, "--kinds=blur"]
    assert subprocess.run(command, capture_output=True).returncode == 0
