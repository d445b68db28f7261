"""KITTI itself: its reader, the paper's halving, and its scorer against the development kit."""

import os
import tarfile
from collections import Counter
from dataclasses import replace

import pytest

from compress.data.dataset import Label
from compress.data.formats import open_dataset
from compress.data.splits import with_splits
from compress.errors import InputError
from tests.data.layouts import picture, put

CAR = "Car 0.25 2 1.85 387.63 181.54 423.81 203.12 1.67 1.87 3.69 -16.53 2.39 58.49 1.57\n"
REGION = "DontCare -1 -1 -10 503.89 169.71 590.61 190.13 -1 -1 -1 -1000 -1000 -1000 -10\n"
ORACLE = {"Car": [96.48, 90.31, 87.63], "Pedestrian": [84.56, 76.39, 72.44], "Cyclist": [88.99, 72.70, 70.61]}


@pytest.fixture(scope="module")
def whole(shared, tmp_path_factory):
    """Every label file and the oracle's results, with one blank picture standing for all the frames."""
    folder = tmp_path_factory.mktemp("kitti")
    for name in ("kitti-labels", "kitti-oracle-detections"):
        with tarfile.open(shared / "data" / f"{name}.tar.gz") as archive:
            for member in archive:
                if member.isfile():
                    put(folder / member.name, archive.extractfile(member).read().decode())
    frames = folder / "training" / "image_2"
    picture(frames / "000000.png", (1242, 376))
    for number in range(1, 7481):
        os.link(frames / "000000.png", frames / f"{number:06d}.png")
    return folder


@pytest.fixture(scope="module")
def kitti(whole):
    return open_dataset(whole)


def frames(root, *texts):
    for number, text in enumerate(texts):
        picture(root / "training" / "image_2" / f"{number}.png", (1242, 375))
        put(root / "training" / "label_2" / f"{number}.txt", text)
    return root


def test_the_published_numbers_of_objects(kitti):
    counts = Counter(label.name for sample in kitti.samples for label in sample.labels)
    assert {name: counts[name] for name in kitti.classes} == {"Car": 28742, "Pedestrian": 4487, "Cyclist": 1627}
    assert (kitti.metric, kitti.mended) == ("kitti_ap11", ())


def test_the_seeded_halving_is_the_published_one(kitti):
    drawn = with_splits(replace(kitti, splits={})).splits
    assert {name: set(ids) for name, ids in drawn.items()} == {
        name: set(kitti.splits[name]) for name in ("train", "val", "tune", "holdout")
    }


def test_the_oracle_scores_as_in_the_development_kit(whole, squeezedet):
    flags = f"--detections={whole / 'detections'}", f"--data={whole}", "--split=chen_val", "--json"
    row = squeezedet("evaluate", *flags).json
    for name, figures in ORACLE.items():
        assert list(row["ap"][name].values()) == pytest.approx(figures, abs=0.006)


def test_a_label_keeps_its_fields_beside_the_rest_of_the_download(tmp_path):
    frames(tmp_path, CAR.lower() + REGION)
    put(tmp_path / "training" / "calib" / "0.txt", "P0: " + "7.2e+02 " * 12)
    for folder in ("testing/image_2", "training/image_3"):
        picture(tmp_path / folder / "0.png", (1242, 375))
    (sample,) = open_dataset(tmp_path).samples
    assert sample.path == tmp_path / "training" / "image_2" / "0.png"
    assert sample.labels[0] == Label("Car", (387.63, 181.54, 423.81, 203.12), False, 2, 0.25)


@pytest.mark.parametrize(
    ("text", "metric", "classes"),
    [
        (CAR + REGION, "kitti_ap11", ("Car", "Pedestrian", "Cyclist")),
        (CAR + CAR.replace("Car", "forklift") + REGION, "voc_ap", ("Car", "forklift")),
        ("car 0 0 0 1 2 30 40 0 0 0 0 0 0 0", "voc_ap", ("car",)),
    ],
)
def test_only_kitti_itself_is_scored_by_its_rules(text, metric, classes, tmp_path):
    data = open_dataset(frames(tmp_path, text))
    assert (data.metric, data.classes) == (metric, classes)


def test_a_frame_without_labels_or_with_a_stray_box_is_refused(tmp_path):
    frames(tmp_path, CAR, CAR.replace("423.81", "4238.1"))
    with pytest.raises(InputError, match=r"1.txt: the Car .* outside"):
        open_dataset(tmp_path)
    (tmp_path / "training" / "label_2" / "1.txt").unlink()
    with pytest.raises(InputError, match=r"1.png: it has no label file"):
        open_dataset(tmp_path)


def test_labels_given_as_results_are_refused(tmp_path, squeezedet):
    labels = frames(tmp_path, CAR, CAR) / "training" / "label_2"
    assert squeezedet("evaluate", f"--detections={labels}", f"--data={tmp_path}").refused("no score")
