import os
import re
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import compress
from compress.lite.inspection import download_bytes

DOC = Path(__file__).parents[1] / "docs" / "library.md"


def test_the_examples_in_the_docs_run(trained, scenes, squeezedet, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("pictures").symlink_to(scenes)
    compress.save_weights(trained, "float.npz")
    exec("\n".join(re.findall(r"```python\n(.*?)```", DOC.read_text(), re.S)), {})
    *_, small, error = capsys.readouterr().out.splitlines()
    row = squeezedet("evaluate", "small.tflite", "--data=pictures", "--json").json
    assert small == f"{row['download_bytes']:,} bytes, {row['map']:.1f} mAP"
    assert 19_400 <= row["download_bytes"] <= 20_000 and row["map"] > 50
    assert compress.export(compress.load_weights("small.npz")) == Path("small.tflite").read_bytes()
    assert "nowhere" in error


def test_every_name_is_documented_and_only_training_needs_tensorflow():
    assert all(re.search(rf"[`.]{name}\b", DOC.read_text()) for name in compress.__all__)
    names = ", ".join(name for name in compress.__all__ if name not in ("compressed", "train", "to_keras"))
    code = f"from compress import {names}; import sys; sys.exit('tensorflow' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], cwd=DOC.parents[1]).returncode == 0


def test_other_classes_are_refused(narrow, scene_data):
    with pytest.raises(compress.InputError, match="the detector finds"):
        compress.compressed(narrow, replace(scene_data, classes=("tree",)))


def test_an_unsure_detector_uses_its_size_budget_too(trained, scene_data):
    unsure = trained.with_weights({}, {"conv12": trained.biases["conv12"] - 20})
    file = compress.export(compress.compressed(unsure, scene_data, max_size=20_000))
    assert 19_400 <= download_bytes(file) <= 20_000


@pytest.mark.parametrize(
    ("budget", "missed"), [({"max_size": 1000}, "max_size"), ({"max_size": 20_000, "speedup": 100}, "speedup")]
)
@pytest.mark.usefixtures("few_examples")
def test_a_missed_budget_is_raised_with_the_nearest_model(trained, scene_data, budget, missed):
    with pytest.raises(compress.BudgetMissed, match=f"^{missed} was missed") as error:
        compress.compressed(trained, scene_data, **budget)
    assert download_bytes(compress.export(error.value.model)) < 20_000


def test_the_hosts_keras_is_left_alone():
    code = """
import os, compress
compress.train, compress.compressed, compress.to_keras
from compress.system.framework import model_optimization, tf
model_optimization()
import keras
assert "TF_USE_LEGACY_KERAS" not in os.environ and tf.keras.Model is keras.Model and keras.__version__[0] == "3"
"""
    environment = {name: value for name, value in os.environ.items() if name != "TF_USE_LEGACY_KERAS"}
    subprocess.run([sys.executable, "-c", code], cwd=DOC.parents[1], env=environment, check=True)
