"""Each kind of model's `Detector`, compiled against android.jar, and run with LiteRT's own answers replayed."""

import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from compress.data.pictures import stretch
from compress.lite.builder import Grid
from compress.lite.runner import LiteDetector, warmed_up
from pipelines.cli import main
from tests.android import jvm
from tests.android.samples import android_project, ours, picture, put, residual, ssd, unmatched
from tests.lite.other_tools import model_maker, yolo

AWKWARD = ('say "hi" \\ ${price} $x', "信号\u2028\t🚦\U000e0001", "*/ {{ tree }}")
THRESHOLD = 0.02
SHARED = Path(__file__).resolve().parents[3] / "shared"
MADE = {
    "whole": lambda: ours(True, classes=AWKWARD),
    "head": lambda: ours(False, False, classes=AWKWARD),
    "voting": lambda: ours(True, False, voting=True),
    "spread": lambda: ours(True, False, anchor_centres="spread", nms_iou=0.2, max_detections=7),
    "scales": lambda: residual(3, False, shared_classes=True, max_detections=200, candidates=600),
    "ssd": ssd,
    "signed": lambda: ssd(np.int8),
    "turned": lambda: ssd(
        np.float32, b"a\nb\nc\n", ("score", "location", "number of detections", "category"), (3, 0, 1, 2)
    ),
    "yolo5": lambda: yolo(5, kind=np.int8, grid=Grid(1 / 255, -128)),
    "yolo8": lambda: yolo(unit=64, channels_first=True),
    "wide": lambda: yolo(kind=np.int16, grid=Grid(1 / 32767, 0)),
    "maker": model_maker,
}
BUILTIN = {"own": lambda: ours(True, classes=AWKWARD), "ownHead": lambda: ours(True, False, voting=True)}
BUILTIN |= {"ownScales": lambda: residual(2, voting=True), "ownScalesHead": lambda: residual(2, False, voting=True)}
PUBLISHED = ("yolov8n-int8", "ssd-mobilenet-v1-uint8", "ssd-fpnlite-int8", "model-maker-int8")


@pytest.fixture(scope="module")
def built(camera_app, tmp_path_factory):
    """One project with a package for each model, and LiteRT's camera app beside them. Gives its assets and classes."""
    folder = tmp_path_factory.mktemp("detectors")
    project = android_project(folder / "project")
    files = {name: make() for name, make in (MADE | BUILTIN).items()}
    files |= {name: path.read_bytes() for name in PUBLISHED if (path := SHARED / f"models/{name}.tflite").exists()}
    for name, file in files.items():
        flags = [f"--package=in.{name.replace('-', '')}", f"--runtime={'builtin' if name in BUILTIN else 'litert'}"]
        assert main(["ship", str(put(folder / f"{name} $1.tflite", file)), f"--app={project}", *flags]) == 0
    assert main(["app", str(folder / "head $1.tflite"), f"--out={folder / 'camera'}"]) == 0
    sources = [project / "app/src/main/java", folder / "camera/app/src/main/java"]
    return project / "app/src/main/assets", jvm.compile_kotlin(sources, folder, ["Detect"]), camera_app.library


def record(folder, file, image):
    """What the stand-ins replay: the scaled picture, and LiteRT's input and outputs as they are stored."""
    detector, interpreter = LiteDetector(file), warmed_up(file, 1)
    gain = np.divide(detector.input_size, image.size)
    size = np.round(np.multiply(image.size, gain.min() if detector.framing.letterbox else gain)).astype(int)
    argb = np.asarray(stretch(image, tuple(size.tolist()))) @ [2**16, 2**8, 1] + 255 * 2**24
    put(folder / "argb", argb.astype(">u4").tobytes())
    tensor = detector.interface.input.tensor(detector.framing.pixels(image))
    put(folder / "input", tensor.tobytes())
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], tensor)
    interpreter.invoke()
    for i, output in enumerate(interpreter.get_output_details()):
        put(folder / str(i), interpreter.get_tensor(output["index"]).tobytes())


def detected(built, name, image, folder, gpu_fails="never"):
    """Checks the Kotlin's boxes against Python's, and gives what drivers/Detect.java printed."""
    assets, class_path, library = built
    file = (assets / f"{name} $1.tflite").read_bytes()
    record(folder, file, image)
    java = ["java", "-XX:TieredStopAtLevel=1", f"-Djava.library.path={library}", "-cp", class_path, "Detect"]
    answer = json.loads(
        jvm.call(*java, f"in.{name.replace('-', '')}", assets, folder, *image.size, THRESHOLD, gpu_fails)
    )
    detector = LiteDetector(file)
    found = detector.find(image, THRESHOLD)
    rows = zip(found.labels, found.scores, found.boxes, strict=True)
    expected = [{"label": detector.classes[label], "score": score, "box": box} for label, score, box in rows]
    assert len(answer["boxes"]) == len(expected) >= 1
    assert not unmatched(expected, answer["boxes"], 0.02, 1e-4)
    scores = [box["score"] for box in answer["boxes"]]
    assert scores == sorted(scores, reverse=True) and answer["open"] == 0
    return answer


@pytest.mark.parametrize("name", MADE | BUILTIN)
def test_it_finds_in_a_hardware_bitmap_what_python_finds(built, tmp_path, name):
    boxes = detected(built, name, picture((300, 200)), tmp_path)["boxes"]
    if name == "head":
        assert {box["label"] for box in boxes} == set(AWKWARD)


@pytest.mark.parametrize("name", PUBLISHED)
def test_other_peoples_models_do_too(built, shared, tmp_path, name):
    image = Image.open(shared / "data/voc-small/JPEGImages/000879.jpg").convert("RGB")
    detected(built, name, image, tmp_path)


@pytest.mark.parametrize("fails", ["never", "linking", "loading", "running"])
def test_the_gpu_is_tried_and_the_cpu_takes_over_when_it_fails(built, tmp_path, fails):
    assert detected(built, "head", picture((300, 200)), tmp_path, fails)["gpu"] == (fails == "never")
