import numpy as np
import pytest
from PIL import Image, ImageEnhance

from compress.data import fingerprints as printing
from compress.data.copies import all_links, groups
from compress.data.fingerprints import fingerprints
from compress.data.seen import Seen, unseen
from compress.errors import InputError
from tests.data.views import dataset, sample, view, with_spots

COPIES = {
    "encoded again": lambda picture: picture,
    "smaller": lambda picture: picture.resize((64, 48)),
    "stretched": lambda picture: picture.resize((640, 640)),
    "mirrored": lambda picture: picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT),
    "upside down": lambda picture: picture.transpose(Image.Transpose.FLIP_TOP_BOTTOM),
    "grey": lambda picture: picture.convert("L"),
    "darker": lambda picture: ImageEnhance.Brightness(picture).enhance(0.9),
    "moved": lambda picture: picture.crop((1, 0, 128, 96)),
}


def grouped(samples):
    prints = fingerprints(samples)
    return groups(len(samples), all_links(samples, prints)).tolist()


@pytest.fixture
def distinct(tmp_path):
    return [sample(tmp_path, f"p{i}", view(i)) for i in range(20)]


@pytest.mark.parametrize("kind", COPIES)
def test_a_copy_is_known_by_its_pixels(kind, distinct, tmp_path):
    copy = sample(tmp_path, "other", COPIES[kind](view(7)), quality=40)
    assert grouped([*distinct, copy]) == [*range(20), 7]
    assert unseen(dataset(distinct), [copy, distinct[15]], Seen.of(distinct[:10])) == (distinct[15],)


def test_roboflows_siblings_are_known_by_name(tmp_path):
    names = ["a_jpg.rf.07d2411cc4025b6c", "b_jpg.rf.979853bcf7543ce3", "a_jpg.rf.6e73d7408dc37412"]
    assert grouped([sample(tmp_path, name, view(i)) for i, name in enumerate(names)]) == [0, 1, 0]


def test_numbered_frames_may_move_further(distinct, tmp_path):
    frames = [sample(tmp_path, f"frame{i + 8}", view(99, 4 * i)) for i in range(4)]
    assert grouped([*distinct, *frames]) == [*range(20), 20, 20, 20, 20]


@pytest.mark.parametrize(
    "make",
    [
        lambda rng: with_spots(view(0), rng, 2, 5),
        lambda rng: with_spots(Image.new("RGB", (128, 96), "pink"), rng, 12, 16),
        lambda rng: with_spots(Image.new("RGB", (128, 96), "white"), rng, 1, 20),
        lambda rng: Image.fromarray(rng.normal(np.linspace(80, 170, 128), 15, (96, 128)).astype(np.uint8)),
    ],
    ids=["fixed camera", "cells", "one shape", "texture"],
)
def test_pictures_that_are_only_alike_stay_apart(make, tmp_path):
    rng = np.random.default_rng(0)
    assert len(set(grouped([sample(tmp_path, str(i), make(rng)) for i in range(100)]))) >= 90


def test_the_generated_scenes_hold_no_copies(scene_data):
    assert len(set(grouped(scene_data.samples))) == len(scene_data.samples)


def test_a_file_is_decoded_again_only_when_it_changes(distinct, tmp_path, monkeypatch):
    monkeypatch.setattr(printing, "_SETTLED_NS", -(10**9))
    before, decoded, summary = fingerprints(distinct), [], printing._summary
    monkeypatch.setattr(printing, "_summary", lambda path: decoded.append(path.name) or summary(path))
    sample(tmp_path, "p3", view(50))
    assert np.flatnonzero(fingerprints(distinct) != before).tolist() == [3]
    assert decoded == ["p3.jpg"]


def test_a_picture_cut_short_is_refused(distinct):
    distinct[2].path.write_bytes(distinct[2].path.read_bytes()[:900])
    with pytest.raises(InputError, match=r"p2\.jpg: not a readable picture"):
        fingerprints(distinct)


def test_seen_is_a_set_that_survives_storage(distinct):
    seen = Seen.of(distinct[:12]) | Seen.of(distinct[:7:-1])
    assert (len(seen), bool(seen), bool(Seen())) == (20, True, False)
    assert seen.to_bytes() == Seen.of(distinct).to_bytes()
    assert (Seen.from_bytes(seen.to_bytes()), Seen.from_bytes(Seen().to_bytes())) == (seen, Seen())
    stored = seen.to_bytes()
    for damaged in (b"", stored[:-1], stored + b"0", b"x" + stored[1:], stored[:99] + b"xx" + stored[101:]):
        with pytest.raises(ValueError, match="damaged"):
            Seen.from_bytes(damaged)
