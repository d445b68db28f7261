import json
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from compress.lite.runner import LiteDetector
from tests.android.samples import SSD_BOXES, contents, ours, picture, put, run_folder, ssd

BLUE, RED = (Image.new("RGB", (200, 100), colour) for colour in ((0, 0, 204), (204, 0, 0)))


@pytest.fixture
def model(tmp_path, monkeypatch):
    """It finds a car in red and a tree in blue."""
    monkeypatch.chdir(tmp_path)
    return put(tmp_path / "ssd.tflite", ssd())


def test_boxes_are_in_the_upright_pictures_own_pixels(squeezedet, model):
    exif = Image.Exif()
    exif[0x0112] = 6  # stored on its side
    BLUE.save("turned.jpg", exif=exif)
    (entry,) = squeezedet("detect", model, "turned.jpg", "--json").json["pictures"]
    (found,) = entry["detections"]
    assert (entry["width"], entry["height"], found["label"]) == (100, 200, "tree")
    assert found["box"] == pytest.approx(SSD_BOXES[2] * (100, 200, 100, 200), abs=0.01)
    assert contents(Path()).keys() == {"ssd.tflite", "turned.jpg"}


def test_drawn_copies_show_the_boxes(squeezedet, model):
    assert "red.png: 1 car" in squeezedet("detect", model, put(Path("red.png"), RED)).out
    (entry,) = json.loads(Path("detections/boxes.json").read_text())["pictures"]
    change = np.abs(np.asarray(Image.open(entry["drawn"]), int) - RED).sum(2)
    assert change[60, 20] > 100 and change[60, 60] < 20  # on the box's left edge, and inside it


def test_copies_replace_neither_originals_nor_each_other(squeezedet, model):
    originals = [put(Path("in", name), RED) for name in ("a.png", "a.jpg", "deep/a.png", ".hidden/a.png")]
    before = contents(Path("in"))
    for _ in range(2):  # The second time, the copies are in the folder too.
        entries = squeezedet("detect", model, "in", originals[0], "--out=in", "--json").json["pictures"]
        assert [entry["drawn"] for entry in entries] == ["in/a.boxes.jpg", "in/a-2.boxes.jpg", "in/deep/a.boxes.jpg"]
    assert contents(Path("in")).items() >= before.items()
    copy = Path("in/a.boxes.jpg").read_bytes()
    assert squeezedet("detect", model, put(Path("a.png"), BLUE), "in/a.boxes.jpg", "--out=in").status == 0
    assert Path("in/a.boxes.jpg").read_bytes() == copy


def test_an_unreadable_picture_does_not_cost_the_others(squeezedet, model):
    put(Path("in/a.png"), b"not a picture")
    put(Path("in/b.png"), RED)
    assert squeezedet("detect", model, "in").refused("a.png", "not a readable picture")
    document = json.loads(Path("detections/boxes.json").read_text())
    assert ([entry["file"] for entry in document["pictures"]], len(document["unread"])) == (["in/b.png"], 1)


def test_a_run_folder_gives_its_chosen_model_and_threshold(squeezedet, model):
    run = run_folder(Path("run"), "b", a=(ssd(), {}), b=(ours(False, False), {"threshold": 0.25}))
    (entry,) = squeezedet("detect", run, put(Path("a.png"), picture()), "--json").json["pictures"]
    scores = LiteDetector(ours()).find(picture()).scores
    assert 0 < len(entry["detections"]) == (scores >= 0.25).sum() < len(scores)


def test_bad_arguments_are_named(squeezedet, model):
    Path("empty").mkdir()
    assert squeezedet("detect", model).refused("--camera")
    assert squeezedet("detect", model, "gone.png").refused("gone.png", "no such file")
    assert squeezedet("detect", model, "empty").refused("empty", "no pictures")
    assert squeezedet("detect", put(Path("a.png"), RED), model).refused("a.png", "not a .tflite")
    assert squeezedet("detect", model, model).refused("not a readable picture")
    assert squeezedet("detect", model, "a.png", "--threshold=40").refused("from 0 to 1")
    assert not Path("detections").exists()


def test_video_without_the_extra_says_how_to_get_it(squeezedet, model, monkeypatch):
    monkeypatch.setitem(sys.modules, "cv2", None)
    assert squeezedet("detect", model, put(Path("a.mp4"), b"")).refused("a.mp4", '".[video]"')


@pytest.fixture
def cv2():
    return pytest.importorskip("cv2", reason="needs the video extra")


@pytest.fixture
def film(cv2, model):
    writer = cv2.VideoWriter("film.avi", cv2.VideoWriter.fourcc(*"MJPG"), 8, RED.size)
    for frame in (RED, RED, BLUE, BLUE):
        writer.write(np.ascontiguousarray(np.asarray(frame)[..., ::-1]))
    writer.release()
    return "film.avi"


def labels(video):
    return [each["label"] for frame in video["frames"] for each in frame]


def test_a_video_gives_each_frames_boxes_a_drawn_copy_and_its_pace(squeezedet, model, film):
    out = squeezedet("detect", model, film).out
    assert "4 frames" in out and " fps, " in out and "the 125 ms" in out
    (video,) = json.loads(Path("detections/boxes.json").read_text())["videos"]
    assert labels(video) == ["car", "car", "tree", "tree"]
    (copy,) = squeezedet("detect", model, video["drawn"], "--frames=3", "--json").json["videos"]
    assert labels(copy) == ["car", "car", "tree"]
    assert squeezedet("detect", model, put(Path("bad.mp4"), b"no video")).refused("bad.mp4", "no frame")


def test_ctrl_c_ends_a_camera_and_keeps_what_it_saw(squeezedet, model, film, cv2, monkeypatch):
    capture = cv2.VideoCapture

    class Camera:
        def __init__(self, number):
            self.played = capture(film if number == 0 else "unplugged.avi")
            self.get, self.release = self.played.get, self.played.release

        def read(self):
            if self.get(cv2.CAP_PROP_POS_FRAMES) == 3:
                raise KeyboardInterrupt
            return self.played.read()

    monkeypatch.setattr(cv2, "VideoCapture", Camera)
    for number in (1, 2):
        (video,) = squeezedet("detect", model, "--camera=0", "--out=out", "--json").json["videos"]
        assert (labels(video), video["drawn"]) == (["car", "car", "tree"], f"out/camera-{number}.boxes.mp4")
    assert capture(video["drawn"]).get(cv2.CAP_PROP_FRAME_COUNT) == 3
    assert squeezedet("detect", model, "--camera=1").refused("camera 1", "Connect it")
