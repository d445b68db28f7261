import pytest
from PIL import Image

from compress.data.dataset import Label, Sample
from compress.data.fitting import Shapes


@pytest.mark.parametrize(
    ("pictures", "side", "wanted"),
    [
        ([(1280, 960)], 36, (640, 480)),
        ([(1280, 960)], 600, (320, 224)),  # Large objects need few pixels.
        ([(320, 320)], 12, (480, 480)),  # Tiny ones are enlarged,
        ([(320, 320)], 2, (640, 640)),  # within reason.
        ([(128, 96)], 60, (128, 96)),
        ([(4000, 3000)], 10, (800, 608)),
        ([(1280, 320), (1280, 320), (320, 1280), (320, 1280), (640, 640)], 18, (640, 640)),
        ([(1600, 400), (1600, 400), (900, 900), (400, 400)], 300, (384, 192)),
    ],
)
def test_the_input_size_follows_the_pictures_and_their_objects(pictures, side, wanted, tmp_path):
    samples = []
    for number, size in enumerate(pictures):
        Image.new("1", size).save(path := tmp_path / f"{number}.png")
        samples.append(Sample(str(number), path, (Label("thing", (0, 0, side, side)),)))
    assert Shapes(samples, ("thing",)).input_size(32, has_scales=True) == wanted
