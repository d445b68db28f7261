import numpy as np
import pytest
from PIL import Image, ImageOps

from compress.data.pictures import DecodedPictures, picture_size, read_picture, stretch
from compress.errors import InputError

PIXELS = np.random.default_rng(0).integers(0, 256, (12, 20, 3), np.uint8)
GREY = PIXELS[..., 0]


@pytest.mark.parametrize(
    ("name", "stored"),
    [
        ("grey.png", Image.fromarray(GREY)),
        ("grey with alpha.png", Image.fromarray(PIXELS[..., :2])),
        ("alpha.png", Image.fromarray(np.dstack([GREY, GREY, GREY, PIXELS[..., 1]]))),
        ("palette.png", Image.fromarray(GREY).convert("P")),
        ("cmyk.tif", Image.fromarray(GREY).convert("CMYK")),
        *((f"16 bits.{kind}", Image.fromarray(GREY.astype(np.uint16) * 257)) for kind in ("png", "tif", "pgm")),
    ],
)
def test_every_kind_of_pixel_becomes_the_same_rgb(name, stored, tmp_path):
    stored.save(tmp_path / name)
    assert np.array_equal(read_picture(tmp_path / name), np.dstack([GREY] * 3))


@pytest.mark.parametrize("kind", ["jpg", "png", "tif", "webp"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_turns_the_picture_and_its_size_alike(kind, orientation, tmp_path):
    stored, exif = Image.fromarray(PIXELS), Image.Exif()
    exif[0x0112] = orientation
    stored.save(path := tmp_path / f"a.{kind}", exif=exif, lossless=True)
    stored.info["exif"] = exif.tobytes()
    upright = ImageOps.exif_transpose(Image.open(path) if kind == "jpg" else stored)
    assert np.array_equal(read_picture(path), upright)
    assert picture_size(path) == upright.size


def test_a_picture_is_decoded_by_its_content(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "a.jpg", "PNG")
    assert np.array_equal(read_picture(tmp_path / "a.jpg"), PIXELS)


@pytest.mark.parametrize("kind", ["jpg", "png"])
@pytest.mark.parametrize("kept", [0, 0.9])
def test_a_file_cut_short_is_named(kind, kept, tmp_path):
    Image.fromarray(PIXELS).save(path := tmp_path / f"a.{kind}")
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match=f"a.{kind}: not a readable picture"):
        read_picture(path)


@pytest.mark.parametrize("side", [9000, 50_000])
def test_too_many_pixels_are_refused_from_the_header(side, tmp_path):
    (tmp_path / "a.pgm").write_bytes(f"P5 {side} {side} 255 ".encode())
    with pytest.raises(InputError, match="past the limit of 80,000,000 pixels"):
        read_picture(tmp_path / "a.pgm")


def test_stretching_is_not_antialiased():
    stripes = Image.fromarray(np.tile(np.array([0, 255, 0], np.uint8), (3, 4)))
    assert np.asarray(stretch(stripes, (4, 1))).tolist() == [[255] * 4]


def test_a_window_from_the_scratch_file_is_the_window_of_the_picture(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "a.png")
    window = DecodedPictures((20, 12)).window(tmp_path / "a.png", np.array([0.25, 0.5, 0.75, 1]), (10, 6))
    assert np.array_equal(window, PIXELS[6:, 5:15])
