"""The real client: MediaPipe's ObjectDetector, in an environment of its own and cut off from the network."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from compress.data.boxes import iou
from compress.data.pictures import read_picture, stretch
from compress.lite.export import export
from compress.lite.runner import LiteDetector
from compress.models.weights import load_weights
from tests.android.samples import mobilenet, ours, picture, put, ssd, unmatched

ROOT = Path(__file__).resolve().parents[2]
SHIPPED = sorted(ROOT.glob("artifacts/**/*.tflite"))
PICTURES = {"kitti": "kitti-small/training/image_2/000010.png", "voc": "voc-small/JPEGImages/000879.jpg"}
LEAST = 0.1


@pytest.fixture(scope="module")
def mediapipe():
    if not (python := os.environ.get("MEDIAPIPE_PYTHON")):
        pytest.skip("set MEDIAPIPE_PYTHON to an interpreter that has mediapipe, as .ci/android does")
    ways = [["unshare", flags] for flags in ("-n", "-rn")] if shutil.which("unshare") else []
    offline = next((way for way in ways if not subprocess.run([*way, "true"], capture_output=True).returncode), None)
    if not offline:
        pytest.skip("MediaPipe sends usage metrics, and `unshare -n` is not permitted here to stop it")

    def run(jobs):
        jobs = json.dumps([[str(model), str(image), LEAST] for model, image in jobs])
        command = [*offline, python, "-I", Path(__file__).with_name("run_mediapipe.py")]
        done = subprocess.run(command, input=jobs, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def detected(squeezedet, model, image):
    return squeezedet("detect", model, image, f"--threshold={LEAST}", "--json").json["pictures"][0]["detections"]


def assert_same(mine, theirs, score):
    """MediaPipe cuts the corner and the size down to whole pixels, so a far edge is up to 2 short."""
    assert mine and theirs
    assert not unmatched(mine, theirs, 2.1, score, LEAST + 2 * score)
    assert not unmatched(theirs, mine, 2.1, score, LEAST + 2 * score)


def test_fresh_exports_and_other_tools_files_give_the_same_boxes(mediapipe, squeezedet, tmp_path):
    turned = ssd(np.float32, b"a\nb\nc\n", ("score", "location", "number of detections", "category"), (0, 1, 2, 3))
    files = [ours(), ours(True, voting=True), ours(classes=("Straße", "信号", "a b")), turned]
    files += [mobilenet(), mobilenet(int8=False)]
    jobs = [
        (put(tmp_path / f"{i}.tflite", file), put(tmp_path / f"{i}.png", picture(LiteDetector(file).input_size)))
        for i, file in enumerate(files)
    ]
    for job, theirs in zip(jobs, mediapipe(jobs), strict=True):
        assert_same(detected(squeezedet, *job), theirs, 0.01)


@pytest.mark.parametrize("model", [None, *SHIPPED], ids=lambda path: str(path.relative_to(ROOT)) if path else "fresh")
def test_trained_models_give_the_same_boxes_on_real_frames(mediapipe, squeezedet, shared, tmp_path, model):
    model = model or put(tmp_path / "fresh.tflite", export(load_weights(shared / "weights" / "yardstick.npz")))
    frame = shared / "data" / PICTURES.get(model.parents[1].name, PICTURES["kitti"])
    fitted = put(tmp_path / "fitted.png", stretch(read_picture(frame), LiteDetector(model.read_bytes()).input_size))
    on_fitted, on_frame = mediapipe([(model, fitted), (model, frame)])
    assert_same(detected(squeezedet, model, fitted), on_fitted, 0.01)

    # The two resize a frame a fraction of a pixel apart, so there the sure objects match by overlap.
    found = detected(squeezedet, model, frame)
    sure = min(0.5, max(each["score"] for each in found))  # The smallest model is that sure of nothing here.
    for each in (each for each in found if each["score"] >= sure):
        alike = np.array([other["box"] for other in on_frame if other["label"] == each["label"]], float)
        assert iou(np.array(each["box"]), alike).max() > 0.7
