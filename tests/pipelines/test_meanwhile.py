import os
import pickle
import subprocess
import sys
import time
from dataclasses import replace

import pytest

from compress.data.formats import open_dataset
from compress.lite.runner import LiteDetector
from pipelines.meanwhile import scoring_meanwhile
from pipelines.report.detections import PART, Pictures
from pipelines.report.rows import Model
from tests.report.dots import dot_finder, write_dots

pytestmark = pytest.mark.skipif(not hasattr(os, "SCHED_IDLE"), reason="only Linux has the idle priority")
MODEL = Model("float", "float.tflite", dot_finder())
KILLED_RUN = """
import os, pickle, sys
from pipelines.meanwhile import scoring_meanwhile
with scoring_meanwhile(*pickle.load(sys.stdin.buffer)):
    os.kill(os.getpid(), 9)
"""


@pytest.fixture
def pictures(tmp_path):
    data = open_dataset(write_dots(tmp_path / "dots", {"val": {"one": [(0, 0, 220, 0)], "two": [(2, 1, 220, 1)]}}))
    return Pictures(data, "val", data.samples * PART, tmp_path / "kept")


def test_what_is_scored_meanwhile_is_not_scored_again(pictures, monkeypatch):
    (wanted,) = replace(pictures, cache=None).found_by([MODEL])
    with scoring_meanwhile(pictures, MODEL):
        deadline = time.monotonic() + 200
        while len(list(pictures.cache.glob("*.npz"))) < 2 and time.monotonic() < deadline:
            time.sleep(0.05)
    monkeypatch.delattr(LiteDetector, "answer")
    (found,) = pictures.found_by([MODEL])
    assert [each.boxes.tolist() for each in found] == [each.boxes.tolist() for each in wanted]
    assert all(map(len, found))


def test_the_helper_does_not_outlive_a_killed_run(pictures):
    many = replace(pictures, samples=pictures.samples * 100)
    # The helper shares the run's standard output, so this returns only once both are gone.
    run = subprocess.run([sys.executable, "-c", KILLED_RUN], input=pickle.dumps((many, MODEL)), stdout=subprocess.PIPE)
    assert run.returncode == -9
    assert len(list(pictures.cache.glob("*.npz"))) < len(many.samples) // PART
