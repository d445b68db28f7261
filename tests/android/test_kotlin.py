"""The LiteRT Kotlin that `ship` prints, compiled against the stand-ins for Android and LiteRT, and run."""

import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from compress.data.pictures import stretch
from compress.lite.runner import LiteDetector
from pipelines.android.kotlin import recipes
from tests.android.samples import android_project, ours, picture, put, ssd, unmatched

pytestmark = pytest.mark.skipif(not shutil.which("kotlinc"), reason="needs Debian's kotlin")
AWKWARD = ('say "hi" \\ ${price} $x', "信号\u2028\t🚦\U000e0001", "*/ {{ tree }}")
THRESHOLD = 0.05
CALL = """
    Interpreter.recording = File(root, "NAME")
    for (box in NAME.Detector(Context(File(root, "app/src/main/assets"))).use { twice(it::detect) }) {
        val label = box.label.toByteArray().joinToString("") { "%02x".format(it) }
        println("NAME $label ${box.score} ${box.left} ${box.top} ${box.right} ${box.bottom}")
    }
"""
MAIN = """
import android.content.Context
import android.graphics.Bitmap
import java.io.File
import org.tensorflow.lite.Interpreter

fun <T> twice(detect: (Bitmap) -> T): T {
    val argb = File(Interpreter.recording, "argb").readLines().map { it.toLong().toInt() }
    val bitmap = Bitmap(300, 200, argb.toIntArray())
    detect(bitmap)
    return detect(bitmap)
}

fun main(arguments: Array<String>) {
    val root = File(arguments[0])
CALLS
}
"""


def record(folder, detector, image):
    pixels = np.asarray(stretch(image, detector.input_size))
    put(folder / "argb", "\n".join(map(str, pixels.reshape(-1, 3) @ [2**16, 2**8, 1] + 255 * 2**24)))
    fed = pixels if detector.input_type == np.uint8 else (pixels.astype(np.float32) - 127.5) / 127.5
    put(folder / "input", fed.tobytes())
    for i, output in enumerate(detector.answer(pixels)):
        put(folder / str(i), output.tobytes())


def test_it_finds_what_detect_finds(squeezedet, tmp_path):
    project, image = android_project(tmp_path), picture((300, 200))
    files = {
        "whole": ours(True, classes=AWKWARD),
        "head": ours(False, False, classes=AWKWARD),
        "voting": ours(True, False, voting=True),
        "spread": ours(True, False, anchor_centres="spread", nms_iou=0.2, max_detections=7),
        "turned": ssd(
            np.float32, b"a\nb\nc\n", ("score", "location", "number of detections", "category"), (3, 0, 1, 2)
        ),
    }
    sources, expected = list(Path(__file__).with_name("stand_ins").glob("*.kt")), {}
    for name, file in files.items():
        model, threshold = put(tmp_path / f"{name} $1.tflite", file), f"--threshold={THRESHOLD}"
        if name == "turned":  # `ship` refuses its custom operator, but the Kotlin for its input and order is the same.
            put(project / "app/src/main/assets" / model.name, file)
            kotlin = recipes(LiteDetector(file), model.name, THRESHOLD)["LiteRT"].kotlin
        else:
            kotlin = squeezedet("ship", model, f"--app={project}", threshold, "--json").json["runtimes"]["LiteRT"][
                "kotlin"
            ]
        sources.append(put(tmp_path / f"{name}.kt", f"package {name}\n{kotlin}"))
        record(tmp_path / name, LiteDetector(file), image)
        (entry,) = squeezedet("detect", model, put(tmp_path / "a.png", image), threshold, "--json").json["pictures"]
        expected[name] = entry["detections"]
    sources.append(put(tmp_path / "main.kt", MAIN.replace("CALLS", "".join(CALL.replace("NAME", n) for n in files))))

    jar, quick = tmp_path / "app.jar", "-XX:TieredStopAtLevel=1"
    built = subprocess.run(["kotlinc", f"-J{quick}", *sources, "-include-runtime", "-d", jar], capture_output=True)
    assert built.returncode == 0, built.stderr.decode()
    ran = subprocess.run(["java", quick, "-cp", jar, "MainKt", tmp_path], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
    found = {name: [] for name in files}
    for name, label, *numbers in map(str.split, ran.stdout.splitlines()):
        score, *box = map(float, numbers)
        found[name].append({"label": bytes.fromhex(label).decode(), "score": score, "box": box})
    assert {each["label"] for each in found["head"]} == set(AWKWARD)
    for name in files:
        assert len(found[name]) == len(expected[name]) >= 3
        assert not unmatched(expected[name], found[name], 0.02, 1e-4)
