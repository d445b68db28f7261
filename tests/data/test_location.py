import shutil
import zipfile

import pytest

from compress.data import archive
from compress.data.formats import open_dataset
from compress.data.location import data_files, data_name
from compress.errors import InputError
from compress.system.outputs import Outputs
from tests.data.layouts import SHOTS, edit, expected, lay_out, objects_of, picture, put, read, voc_text

SPLITS = {"train": ("a", "b.1", "c"), "val": ("d é",)}


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / ".cache"))


@pytest.mark.parametrize("layout", ["yolo", "yolo roboflow"])
def test_a_data_yaml_gives_only_what_it_names(layout, tmp_path):
    lay_out("voc", lay_out(layout, tmp_path / "pets") / "another set")
    data = open_dataset(tmp_path / "pets" / "data.yaml")
    assert (data.name, data.format, objects_of(data), data.splits) == ("pets", "yolo", expected(), SPLITS)


def test_a_data_yaml_may_lie_apart_from_its_set(tmp_path):
    edit(lay_out("yolo", tmp_path / "sets" / "x") / "data.yaml", "/home/me/pets", "../sets/x")
    (tmp_path / "settings").mkdir()
    data = open_dataset((tmp_path / "sets" / "x" / "data.yaml").rename(tmp_path / "settings" / "pets.yml"))
    assert (data.name, objects_of(data), data.splits) == ("pets", expected(), SPLITS)


@pytest.mark.parametrize("given", ["", "data.yaml"])
@pytest.mark.parametrize("stated", ["../field/images", "{}/field/images", "../field/val.txt"])
def test_a_val_elsewhere_is_followed_or_said_to_be_missing(stated, given, tmp_path):
    root = lay_out("yolo", tmp_path / "set", SHOTS[:3])
    edit(root / "data.yaml", "path: /home/me/pets", "path: .")
    edit(root / "data.yaml", "images/val", stated.format(tmp_path))
    with pytest.raises(InputError, match=r"its val is .*field/.*, which is missing"):
        open_dataset(root / given)
    shutil.move(lay_out("yolo roboflow", tmp_path / "other", SHOTS[3:]) / "valid", tmp_path / "field")
    put(tmp_path / "field" / "val.txt", "./images/d é.jpg\n")
    data = open_dataset(root / given)
    assert (objects_of(data), data.splits) == (expected(), SPLITS)
    assert tmp_path / "field" / "labels" / "d é.txt" in [file.resolve() for file in data_files(root / given)]


def test_a_split_that_a_template_names_may_be_absent(tmp_path):
    data = open_dataset(lay_out("yolo roboflow", tmp_path, SHOTS[:3]))
    assert list(data.splits) == ["train"] and "missing" in data.mended[0]


def test_a_coco_file_is_read_alone(tmp_path):
    data = read(lay_out("coco", tmp_path / "pets") / "annotations" / "instances_val2017.json")
    assert (data.name, objects_of(data)) == ("pets", expected(SHOTS[3:]))


def test_a_zip_reads_as_its_folder_does(tmp_path):
    root = lay_out("yolo roboflow", tmp_path / "in" / "pets")
    shutil.make_archive(tmp_path / "pets", "zip", root.parent)
    data = open_dataset(file := tmp_path / "pets.zip")
    assert (objects_of(data), data.splits, data_name(file), data_files(file)) == (expected(), SPLITS, "pets", [file])
    put(root / "train" / "labels" / "a.txt", "0 0.5\n")
    shutil.make_archive(tmp_path / "pets", "zip", root.parent)
    with pytest.raises(InputError, match=r"pets\.zip/pets/train/labels/a\.txt line 1"):
        open_dataset(file)


@pytest.mark.parametrize(
    ("name", "size", "words"),
    [
        ("../a.txt", 1, "outside its folder"),
        ("..\\a.txt", 1, "outside its folder"),
        ("{}/a.txt", 1, "outside its folder"),
        ("a/" * 60 + "a.txt", 1, "nest past the limit"),
        ("a.txt", 10**6, "past the limit of 100,000"),
    ],
)
def test_an_unsafe_zip_is_refused(name, size, words, tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "MAX_BYTES", 100_000)
    with zipfile.ZipFile(tmp_path / "a.zip", "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr(name.format(tmp_path), bytes(size))
    with pytest.raises(InputError, match=words):
        open_dataset(tmp_path / "a.zip")
    assert not list(tmp_path.rglob("a.txt"))


@pytest.mark.parametrize(
    ("name", "words"), [("a.zip", "cannot be unpacked"), ("a.tar", "not a data set"), ("a.yaml", "no `names:`")]
)
def test_another_file_is_refused(name, words, tmp_path):
    put(tmp_path / name, "text")
    with pytest.raises(InputError, match=words):
        open_dataset(tmp_path / name)


@pytest.mark.parametrize("out", [".", "JPEGImages", "runs/one"])
def test_our_own_output_is_not_data_and_hides_none(out, tmp_path):
    before = data_files(lay_out("voc", tmp_path))
    outputs = Outputs(tmp_path / out)
    outputs.write("splits/train.txt", "d é\n")
    outputs.write("a.boxes.jpg", (tmp_path / "JPEGImages" / "a.jpg").read_bytes())
    assert data_files(tmp_path) == before
    assert (objects_of(open_dataset(tmp_path)), open_dataset(tmp_path).splits) == (expected(), SPLITS)
    picture(tmp_path / out / "e.jpg", SHOTS[0].size)
    put(tmp_path / out / "e.xml", voc_text(SHOTS[0]))
    assert {file.name for file in set(data_files(tmp_path)) - set(before)} == {"e.jpg", "e.xml"}


def test_an_earlier_versions_output_is_passed_over_file_by_file(tmp_path):
    lay_out("voc beside", tmp_path / "stages")
    put(tmp_path / "stages" / "flags.txt", "--minutes=10\n")
    for name in ("splits/train.txt", "splits/tune.txt", "splits/scored.txt", "stages/boxes.json"):
        put(tmp_path / name, "a\n")
    picture(tmp_path / "stages" / "a.boxes.jpg", (200, 100))
    data = open_dataset(tmp_path)
    assert (objects_of(data), data.splits, data.mended) == (expected(), {}, ())
