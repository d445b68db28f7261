import numpy as np
import pytest
from PIL import Image

from compress.data.pictures import read_picture
from tests.data.layouts import SHOTS, edit, expected, lay_out, objects_of, picture, read

FORMATS = ["voc beside", "coco label studio", "yolo labelimg", "kitti tao flat"]


def read_with(layout, root, *boxes):
    data = read(lay_out(layout, root, [SHOTS[0]._replace(objects=[("dog", box) for box in boxes])]))
    return [label.box for label in data.samples[0].labels], [line.split(" (")[0] for line in data.mended]


@pytest.mark.parametrize("layout", FORMATS)
def test_boxes_a_hair_outside_are_cut_and_counted_on_one_line(layout, tmp_path):
    boxes, mended = read_with(layout, tmp_path, (-0.5, 5, 50, 50), (150, 50, 200.08, 101))
    assert boxes == [(0, 5, 50, 50), (150, 50, 200, 100)]
    assert mended == ["Boxes that reach outside their picture, cut at its edge: 2"]


@pytest.mark.parametrize("layout", FORMATS)
def test_a_repeated_box_is_kept_once(layout, tmp_path):
    assert read_with(layout, tmp_path, *[(1, 2, 30, 40)] * 2) == ([(1, 2, 30, 40)], ["Boxes given twice, kept once: 1"])


@pytest.mark.parametrize("layout", FORMATS[1:])
def test_flat_boxes_go_and_backward_ones_are_put_in_order(layout, tmp_path):
    boxes, mended = read_with(layout, tmp_path, (20, 20, 20, 60), (90, 80, 10, 20))
    assert boxes == [(10, 20, 90, 80)]
    assert mended == ["Boxes of no area, left out: 1", "Boxes with their corners in another order, put in order: 1"]


def test_voc_corners_in_another_order_and_a_size_of_0(tmp_path):
    file = lay_out("voc", tmp_path) / "Annotations" / "a.xml"
    for old, new in [("<xmin>11<", "<xmin>110<"), ("<xmax>110<", "<xmax>11<"), ("<width>200", "<width>0")]:
        edit(file, old, new)
    data = read(tmp_path)
    assert (objects_of(data), len(data.mended)) == (expected(), 2)


def test_a_class_in_two_letter_cases_is_one_class(tmp_path):
    shots = [*SHOTS, SHOTS[3]._replace(name="e")]
    edit(lay_out("voc", tmp_path, shots) / "Annotations" / "a.xml", "cat", "Cat")
    data = read(tmp_path)
    assert objects_of(data) == expected(shots)
    assert "Cat into cat" in data.mended[0]


@pytest.mark.parametrize("layout", FORMATS[:3])
def test_boxes_follow_a_picture_that_was_resized(layout, tmp_path):
    picture(next(lay_out(layout, tmp_path).rglob("a.jpg")), (100, 50))
    assert read(tmp_path).samples[0].labels[0].box == (5, 10, 55, 40)


@pytest.mark.parametrize("layout", FORMATS[:2])
@pytest.mark.parametrize("orientation", [5, 6, 7, 8])
def test_boxes_drawn_on_unturned_pixels_land_on_their_object(layout, orientation, tmp_path):
    stored, exif = Image.new("L", SHOTS[0].size), Image.Exif()
    stored.paste(255, (10, 20, 110, 70))
    exif[0x0112] = orientation
    lay_out(layout, tmp_path, [SHOTS[0]._replace(objects=[("dog", (10, 20, 110, 70))])])
    stored.save(next(tmp_path.rglob("a.jpg")), exif=exif, quality=95)
    sample = read(tmp_path).samples[0]
    assert sample.labels[0].box == Image.fromarray(np.asarray(read_picture(sample.path))[..., 0] > 128).getbbox()


@pytest.mark.parametrize("layout", FORMATS)
def test_boxes_drawn_on_the_upright_picture_stay(layout, tmp_path):
    picture(next(lay_out(layout, tmp_path).rglob("a.jpg")), (100, 200), orientation=6)
    assert objects_of(read(tmp_path)) == expected()
