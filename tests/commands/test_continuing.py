import json
import shutil

import pytest

from compress.models.weights import load_weights
from compress.training.recipe import Length
from pipelines.run import forecast

QUICK = ("--backbone=none", "--stages=train", "--warmup=2", "--input_size=96x64", "--batch=2", "--optimizer=adam")


@pytest.fixture
def run(squeezedet, scenes, tmp_path, quick_int8):
    data = shutil.copytree(scenes, tmp_path / "data")

    def call(*flags):
        outcome = squeezedet("run", f"--data={data}", f"--out={tmp_path / 'run'}", *QUICK, *flags)
        assert outcome.status == 0, outcome.err
        return outcome

    return call


def test_a_folder_goes_on_with_its_own_model_for_more_minutes_and_more_pictures(run, tmp_path, monkeypatch):
    folder, labels = tmp_path / "run", sorted((tmp_path / "data").rglob("*.xml"))
    hidden = {label: label.read_bytes() for label in labels[::20]}
    for label in hidden:
        label.unlink()
    first = run("--model=squeezedet", "--minutes=0.001", "--unlabelled=skip")
    assert "Do not ship" in first.out
    assert "Ship " not in first.out
    assert f"squeezedet run --flagfile={folder / 'flags.txt'} --out={folder} --minutes=" in first.out
    (begun,) = folder.glob("stages/train-*")

    foreseen = []
    monkeypatch.setattr(forecast, "timetable", lambda plan, *_: foreseen.append(plan.settings.lengths("train")) or [])
    assert "train: starting" in (second := run("--minutes=0.004", "--unlabelled=skip")).err
    assert foreseen == [[Length(0), Length(None, 0.18)]]  # the 0.003 minutes more
    assert second.err.count("train: starting") == 1
    assert "--steps=train:4+4\n" in (folder / "flags.txt").read_text()
    assert json.loads((folder / "report.json").read_text())["training"]["train"]["steps"] == 8
    trained = load_weights(folder / "weights" / "float")
    assert (trained.architecture, begun.exists()) == ("squeezedet", True)

    for label, content in hidden.items():
        label.write_bytes(content)
    assert "new training pictures" in run("--minutes=0.001", "--unlabelled=skip").err
    (start,) = folder.glob("stages/start-*/weights.npz")
    assert load_weights(start).digest == trained.digest
    assert f"--weights={start}" in (folder / "flags.txt").read_text()
    assert "train: starting" not in run("--minutes=0.001", "--unlabelled=skip", "--licence=MIT").err
