import io

import numpy as np
from PIL import Image

from compress.media.drawing import as_jpeg, draw_boxes


def test_boxes_are_drawn_on_a_copy_in_their_kinds_colours():
    blank, boxes = Image.new("RGB", (200, 100)), np.array([[10, 30, 50, 90], [60, 30, 100, 90], [110, 30, 500, 90]])
    drawn = draw_boxes(blank, boxes, ["dog", "猫\n2", ""], [0, 1, 0])
    first, second, third, edge, inside = (drawn.getpixel((x, 60)) for x in (10, 60, 110, 199, 30))
    assert first == third == edge
    assert len({first, second, inside}) == 3
    assert blank.getbbox() is None


def test_a_jpeg_is_scaled_down_and_never_up():
    sizes = [Image.open(io.BytesIO(as_jpeg(Image.new("RGBA", (200, 100)), side))).size for side in (50, 400)]
    assert sizes == [(50, 25), (200, 100)]
