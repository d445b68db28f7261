import numpy as np
import pytest
from PIL import Image, ImageDraw

from compress.data.anchors import fit_anchors
from compress.data.dataset import Label, Sample
from compress.data.fitting import Shapes
from compress.data.mosaic import Mosaics
from compress.data.pictures import DecodedPictures
from compress.training.recipe import Augmentation

COLOURS = {"red": (255, 0, 0), "green": (0, 255, 0)}


@pytest.fixture
def samples(tmp_path):
    """Black pictures of mixed sizes with one filled box each."""
    rng, made = np.random.default_rng(1), []
    for i in range(8):
        name, size = list(COLOURS)[i % 2], (int(rng.integers(300, 900)), int(rng.integers(200, 500)))
        corner = (rng.random(2) * 0.7 * size).round()
        box = (*corner, *(corner + np.multiply(size, (0.15, 0.25)).round()))
        picture = Image.new("RGB", size)
        ImageDraw.Draw(picture).rectangle((*box[:2], box[2] - 1, box[3] - 1), COLOURS[name])
        picture.save(tmp_path / f"{i}.png")
        made.append(Sample(str(i), tmp_path / f"{i}.png", (Label(name, box),)))
    return made


@pytest.mark.parametrize("context", [0, 30])
def test_boxes_follow_their_objects_through_zoom_flip_and_tiling(samples, context):
    mosaics, rng, checked = Mosaics(samples, list(COLOURS), (320, 192)), np.random.default_rng(0), 0
    for _ in range(30):
        example = mosaics.example(Augmentation((256, 160), context, corruption=0), rng)
        explained = np.zeros(example.pixels.shape[:2], bool)
        for box, label in zip(example.boxes, example.labels, strict=True):
            left, top, right, bottom = np.maximum(box.round().astype(int), 0)
            explained[max(top - 2, 0) : bottom + 2, max(left - 2, 0) : right + 2] = True
            if label >= 0:
                assert (example.pixels[top:bottom, left:right, label] > 127).mean() > 0.65
                checked += 1
        assert example.pixels[~explained].max(initial=0) < 128
    assert checked > 20


def test_pictures_past_the_disk_allowance_give_the_same_windows(samples, monkeypatch):
    kept = DecodedPictures((320, 192))
    monkeypatch.setattr(DecodedPictures, "MAX_BYTES", 0)
    decoded = DecodedPictures((320, 192))
    for sample in samples:
        window = np.array([-0.1, 0.21, 0.83, 1.05])
        first, second = (np.asarray(each.window(sample.path, window, (90, 70)), int) for each in (kept, decoded))
        assert np.abs(first - second).max() <= 1


def test_anchors_find_the_shapes_that_are_there():
    shapes = np.array([[10, 30], [60, 20], [100, 100]])
    sizes = np.repeat(shapes, 200, 0) * np.random.default_rng(0).uniform(0.95, 1.05, (600, 2))
    assert np.allclose(fit_anchors(sizes, 3), shapes, rtol=0.03)


def test_large_objects_get_a_small_input_of_whole_cells(samples):
    width, height = Shapes(samples, list(COLOURS)).input_size(16)
    assert width % 16 == height % 16 == 0
    assert 256 * 256 <= width * height < 300 * 300
    assert width > height
