"""From a camera's YUV frame to boxes in the view, with the app's own classes and the builtin runtime."""

import json

import numpy as np
import pytest
from PIL import Image

from compress.data.pictures import stretch
from compress.lite.runner import LiteDetector
from tests.android import jvm
from tests.android.samples import put, scene, unmatched

INPUT = np.array(LiteDetector((jvm.ARTIFACTS / "kitti/models/tiny.tflite").read_bytes()).input_size)
# Facing, the sensor's and the display's degrees, and the clockwise turn to upright. A phone that is laid on its left
# side has a display of 90 degrees, and that is how both its sensors lie.
POSITIONS = [
    *(("back", 90, display, turn) for display, turn in ((0, 90), (90, 0), (180, 270), (270, 180))),
    *(("front", 270, display, turn) for display, turn in ((0, 270), (90, 0), (180, 90), (270, 180))),
    ("back", 270, 90, 180),  # as on the Nexus 5X
    ("front", 0, 0, 0),  # a tablet
]


def film(camera_app, *arguments):
    java = ["java", "-XX:TieredStopAtLevel=1", f"-Djava.library.path={camera_app.library}"]
    return json.loads(jvm.call(*java, "-cp", camera_app.class_path, "Film", *arguments))


def record(folder, upright, turn, pixel_stride):
    """Writes the planes as an ImageReader gives them. Gives the strides, and the upright picture that they hold."""
    y, *chroma = upright.convert("YCbCr").split()
    planes = [y, *(plane.reduce(2) for plane in chroma)]
    strides = []
    for name, plane, step in zip("yuv", planes, (1, pixel_stride, pixel_stride), strict=True):
        lying = np.rot90(np.asarray(plane), turn // 90)
        padded = np.random.default_rng(0).integers(0, 256, (len(lying), lying.shape[1] * step + 48), np.uint8)
        padded[:, : lying.shape[1] * step : step] = lying
        put(folder / name, padded.tobytes()[: -48 - (step - 1)])  # The last row ends at its last pixel.
        strides.append(padded.shape[1])
    held = Image.merge("YCbCr", [plane.resize(upright.size, Image.Resampling.NEAREST) for plane in planes])
    return (*strides[:2], pixel_stride), held.convert("RGB")


@pytest.mark.parametrize(("facing", "sensor", "display", "turn"), POSITIONS)
def test_a_frame_ends_as_the_right_boxes_in_the_view(camera_app, shared, tmp_path, facing, sensor, display, turn):
    size, view = map(np.array, ((1280, 960), (2000, 900)) if turn % 180 == 0 else ((960, 1280), (1080, 2000)))
    band = INPUT * (size / INPUT).min()
    window = np.concatenate([size - band, size + band]) / 2
    upright = Image.new("RGB", tuple(size.tolist()), "red")
    upright.paste(scene().resize(np.ceil(band).astype(int) + 2), tuple(window[:2].astype(int) - 1))
    strides, held = record(tmp_path, upright, turn, 1 + display // 180)
    assets = camera_app.project / "app/src/main/assets"
    answer = film(
        camera_app, "frame", assets, tmp_path, 1280, 960, sensor, int(facing == "front"), display, *view, *strides
    )

    seen = stretch(held, tuple(INPUT.tolist()), tuple(window))
    converted = np.fromfile(tmp_path / "argb", np.uint8).reshape(*INPUT[::-1], 4)[..., 1:]
    assert np.abs(converted - np.asarray(seen, int)).mean() < 1.5

    scale = (view / size).min()

    def in_view(points):
        return view / 2 + (np.reshape(points, (-1, 2)) - size / 2) * scale * [-1 if facing == "front" else 1, 1]

    assert answer["window"]["box"] == pytest.approx(np.sort(in_view(window), 0).ravel(), abs=0.01)
    detector = LiteDetector((assets / "model.tflite").read_bytes())

    def boxes_of(picture):
        found = detector.find(picture, 0.2)
        corners = (np.sort(in_view(box.reshape(2, 2) * band / INPUT + window[:2]), 0).ravel() for box in found.boxes)
        rows = zip(found.labels, found.scores, corners, strict=True)
        return [{"label": detector.classes[label], "score": score, "box": box} for label, score, box in rows]

    # Exactly LiteRT's boxes for the same pixels, and nearly those for Pillow's conversion.
    exact = boxes_of(Image.fromarray(converted))
    assert len(exact) == len(answer["boxes"]) and not unmatched(exact, answer["boxes"], 0.02, 1e-5)
    assert max(box["score"] for box in exact) > 0.6
    assert not unmatched(boxes_of(seen), answer["boxes"], 4, 0.1, least=0.6)

    # A TextureView shows the frame as for a display of 0 degrees, mirrored if in front, and stretched to fill.
    marks = np.zeros(size[::-1], np.uint8)
    marks[100, 300] = 1
    natural = np.rot90(np.rot90(marks, turn // 90), -sensor // 90)[:, :: -1 if facing == "front" else 1]
    filled = (np.argwhere(natural)[0, ::-1] + 0.5) / natural.shape[::-1] * view
    shown = np.reshape(answer["preview"], (3, 3)) @ [*filled, 1]
    assert shown[:2] == pytest.approx(in_view([300.5, 100.5])[0], abs=0.01)


@pytest.mark.parametrize(
    ("screen", "model", "chosen"),
    [
        ((1080, 2400), (1248, 384), [1280, 720]),
        ((1080, 2400), (288, 224), [960, 720]),
        ((1440, 3200), (384, 1500), [1920, 1080]),
        ((1440, 3200), (4000, 4000), [1920, 1080]),
        ((480, 800), (1248, 384), [640, 480]),
        ((100, 100), (288, 224), [320, 240]),
    ],
)
def test_frames_cover_the_model_within_what_every_camera_can_stream(camera_app, screen, model, chosen):
    sizes = (4000, 3000, 1920, 1080, 1280, 960, 1280, 720, 960, 720, 640, 480, 320, 240)
    assert film(camera_app, "size", "", "", *screen, *model, *sizes) == chosen
