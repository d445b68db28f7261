"""What labelling tools mean by what they write."""

import json
import os

import pytest
from PIL import Image

from compress.data.formats import open_dataset
from compress.data.partition import partition
from compress.data.pictures import read_picture
from compress.data.splits import read_ids, select, with_splits
from compress.data.summary import what_was_read
from compress.errors import InputError
from tests.data.layouts import SHOTS, edit, expected, lay_out, objects_of, picture, put, read
from tests.data.views import view

TEN = [SHOTS[0]._replace(name=f"p{i}") for i in range(10)]
BOX = " 0.5 0.5 0.2 0.2\n"


def with_unlabelled(layout, root, count):
    lay_out(layout, root, [*TEN[count:], *(shot._replace(objects=()) for shot in TEN[:count])])
    for shot in TEN[:count]:
        for file in root.rglob(f"{shot.name}.[tx]*"):
            file.unlink()
    return root


@pytest.mark.parametrize("layout", ["voc", "yolo", "kitti cvat", "coco", "cvat"])
def test_more_than_a_tenth_with_no_labels_needs_an_answer(layout, tmp_path):
    assert "taken to hold no objects: 1" in open_dataset(with_unlabelled(layout, tmp_path / "1", 1)).mended[-1]
    with pytest.raises(InputError, match=r"2 of its 10 pictures .*--unlabelled=background.*--unlabelled=skip"):
        open_dataset(root := with_unlabelled(layout, tmp_path / "2", 2))
    assert objects_of(open_dataset(root, unlabelled="background")) == expected(TEN) | {"p0": (), "p1": ()}
    skipped = with_splits(open_dataset(root, unlabelled="skip"))
    assert objects_of(skipped) == expected(TEN[2:])
    assert select(skipped, "train") and "Pictures with no labels, left out: 2" in " ".join(skipped.mended)


@pytest.mark.parametrize("layout", ["voc", "yolo", "labelme", "csv tensorflow", "coco roboflow"])
def test_pictures_that_the_set_says_are_empty_are_kept(layout, tmp_path):
    shots = [shot._replace(name=f"{i}_jpg.rf.0123abcd") for i, shot in enumerate(SHOTS)]
    for choice in (None, "skip"):
        assert objects_of(open_dataset(lay_out(layout, tmp_path, shots), unlabelled=choice)) == expected(shots)


@pytest.mark.parametrize(
    ("head", "other", "left"),
    [
        ("", 5, 19),
        ("", 0, 20),
        ("<path>C:\\a.jpg</path><source><database>Unknown</database></source>", 5, 20),
        ("<source><database>The VOC2007 Database</database></source>", 0, 19),
        ("<folder>VOC2012</folder>", 0, 19),
    ],
)
def test_voc_counts_from_1_and_labelling_tools_from_0(head, other, left, tmp_path):
    for name, edge in (("a", 20), ("b", other)):
        box = f"<bndbox><xmin>{edge}</xmin><ymin>{edge}</ymin><xmax>30</xmax><ymax>30</ymax></bndbox>"
        put(tmp_path / f"{name}.xml", f"<annotation>{head}<object><name>x</name>{box}</object></annotation>")
        picture(tmp_path / f"{name}.jpg", (64, 64))
    assert open_dataset(tmp_path).samples[0].labels[0].box == (left, left, 30, 30)


@pytest.mark.parametrize(
    ("extra", "box", "crowd"),
    [
        ({"attributes": {"rotation": 90.0}}, (30, 0, 90, 100), False),
        ({"iscrowd": 1, "segmentation": {"counts": [1]}, "attributes": {"occluded": False}}, (10, 20, 110, 80), False),
        ({"iscrowd": 1, "segmentation": {"counts": [1]}}, (10, 20, 110, 80), True),
    ],
)
def test_cvats_rotations_and_masks_in_coco(extra, box, crowd, tmp_path):
    edit(lay_out("coco label studio", tmp_path) / "result.json", '"bbox"', f'{json.dumps(extra)[1:-1]}, "bbox"')
    label = read(tmp_path).samples[0].labels[0]
    assert (label.box, label.difficult) == (box, crowd)


def test_cvats_tracks_and_labelmes_shapes(tmp_path):
    for i in range(2):
        picture(tmp_path / "cvat" / f"frame_00000{i}.PNG", (64, 64))
    boxes = "".join(f'<box frame="{i}" outside="{i // 2}" xtl="{i}" ytl="1" xbr="9" ybr="9"/>' for i in range(3))
    put(tmp_path / "cvat" / "annotations.xml", f'<annotations><track id="0" label="x">{boxes}</track></annotations>')
    assert [each.labels[0].box for each in open_dataset(tmp_path / "cvat").samples] == [(0, 1, 9, 9), (1, 1, 9, 9)]
    shapes = {"circle": [[20, 20], [23, 24]], "polygon": [[1, 9], [5, 2], [8, 7]], "point": [[3, 3]]}
    picture(tmp_path / "me" / "test.jpg", (64, 64))
    document = {"shapes": [{"label": kind, "shape_type": kind, "points": points} for kind, points in shapes.items()]}
    put(tmp_path / "me" / "test.json", json.dumps(document))
    data = open_dataset(tmp_path / "me")
    assert objects_of(data) == {"test": (("circle", (15, 15, 25, 25)), ("polygon", (1, 2, 8, 9)))}
    assert [line.split(",")[0] for line in data.mended] == ["Polygons", "Points and lines"]


def test_each_yolo_folder_is_read_by_its_own_names(tmp_path):
    for folder, names, number in (("one", "nut\nbolt\n", 0), ("two", "bolt\nNut\n", 1)):
        picture(tmp_path / folder / "images" / f"{folder}.jpg", (64, 64))
        put(tmp_path / folder / "labels" / f"{folder}.txt", f"{number}{BOX}")
        put(tmp_path / folder / "classes.txt", names)
    assert [name.lower() for name in open_dataset(tmp_path).classes] == ["nut"]
    (tmp_path / "two" / "classes.txt").rename(tmp_path / "one" / "labels.txt")
    with pytest.raises(InputError, match="either could be meant"):
        open_dataset(tmp_path)


@pytest.mark.parametrize(("layout", "file"), [("yolo labelimg", "classes.txt"), ("coco label studio", "result.json")])
def test_classes_that_are_numbered_apart_stay_apart_in_any_letter_case(layout, file, tmp_path):
    edit(
        lay_out(layout, tmp_path) / file, "cat" if layout[0] == "y" else '"cat"', "Dog" if layout[0] == "y" else '"Dog"'
    )
    data = read(tmp_path)
    assert [label.name for label in data.samples[0].labels] == ["dog", "Dog"]
    assert read(tmp_path, ["Dog"]).classes == ("Dog",)
    assert data.in_order_of(["Dog", "Traffic Light", "dog"]).classes == ("Dog", "traffic light", "dog")


def test_a_yolo_sets_class_numbers_are_kept(tmp_path):
    picture(tmp_path / "a.jpg", (64, 64))
    put(tmp_path / "a.txt", f"0{BOX}10{BOX}")
    assert open_dataset(tmp_path).classes == tuple(map(str, range(11)))
    put(tmp_path / "a.txt", f"0{BOX}3{BOX}")
    put(tmp_path / "data.yaml", "names: {0: zebra, 1: mole, 3: ant}")
    data = open_dataset(tmp_path)
    assert data.classes == ("zebra", "mole", "2", "ant")
    assert data.in_order_of(["ant", "zebra"]).classes == ("ant", "zebra")  # as earlier models have them
    assert data.in_order_of(["ant", "mole"]) is None


@pytest.mark.parametrize("line", ["16,12,32,24,1,4,0,0", "10 10 40 10 40 30 10 30 plane 0", "Dog 16.0 12.0 48.0 36.0"])
def test_another_format_is_not_taken_for_broken_yolo(line, tmp_path):
    picture(tmp_path / "images" / "a.jpg", (64, 64))
    put(tmp_path / "annotations" / "a.txt", f"{line}\n")
    with pytest.raises(InputError, match=r"a\.txt: .* no format that we read.*VOC, COCO, YOLO, KITTI, labelme"):
        open_dataset(tmp_path)


@pytest.mark.parametrize("suffix", [".webp", ".avif"])
def test_newer_picture_formats_are_read(suffix, tmp_path):
    old = lay_out("voc beside", tmp_path) / "a.jpg"
    Image.open(old).save(old.with_suffix(suffix))
    old.unlink()
    data = open_dataset(tmp_path)
    assert (objects_of(data), read_picture(data.samples[0].path).size) == (expected(), (200, 100))


@pytest.mark.parametrize("layout", ["yolo labelimg", "voc", "coco"])
def test_heic_is_named(layout, tmp_path):
    old = next(lay_out(layout, tmp_path).rglob("a.jpg"))
    old.write_bytes(b"\0\0\0\x18ftypheic" + bytes(40))
    with pytest.raises(InputError, match=r"a\.jpg: .*HEIC"):
        read(tmp_path)
    old.rename(old.with_suffix(".HEIC"))
    with pytest.raises(InputError, match=r"a\.HEIC is in HEIC, which cannot be read"):
        read(tmp_path)


def test_a_name_that_is_not_utf8_gets_an_id_that_is(tmp_path):
    shots = [SHOTS[0]._replace(name=os.fsdecode(b"caf\xe9"))]
    data = open_dataset(lay_out("yolo labelimg", tmp_path / "set", shots))
    put(tmp_path / "ids.txt", data.samples[0].id)
    assert read_ids(tmp_path / "ids.txt") == (r"caf\xe9",)
    assert read_picture(select(data, str(tmp_path / "ids.txt"))[0].path).size == (200, 100)


def test_what_was_read(tmp_path):
    assert what_was_read(open_dataset(lay_out("coco", tmp_path / "pets"), unlabelled="skip")) == [
        "Read pets: 3 pictures, in COCO format.",
        "Classes: cat 2, dog 1, traffic light 1.",
        "Splits: train 2, val 1.",
        "Pictures with no labels, left out: 1 (train2017/c.jpg).",
    ]


def test_class_folders_and_bare_pictures_are_read_only_on_request(tmp_path):
    for i in range(30):
        (folder := tmp_path / ("bus", "train")[i % 2]).mkdir(exist_ok=True)
        view(i).save(folder / f"{i // 2}.jpg")
    with pytest.raises(InputError, match="no labels"):
        open_dataset(tmp_path)
    folders = with_splits(open_dataset(tmp_path, kinds=("folders", "pictures")))
    assert (folders.metric, folders.classes) == ("top1", ("bus", "train"))
    assert {(each.path.parent.name, each.labels[0].name) for each in folders.samples} == {("bus",) * 2, ("train",) * 2}
    bare = with_splits(open_dataset(tmp_path, kinds=("boxes", "pictures")))
    assert (bare.metric, bare.classes, {each.labels for each in bare.samples}) == ("agreement", (), {()})
    assert bare.splits == folders.splits and sum(map(len, partition(bare)[:3])) == 30
    with pytest.raises(InputError, match="not in a folder for each class"):
        open_dataset(tmp_path / "bus", kinds=("folders",))


def test_class_folders_may_lie_in_splits(tmp_path):
    for name in ("train/cat/a", "train/dog/b", "valid/cat/c"):
        picture(tmp_path / f"{name}.jpg", (8, 8))
    assert open_dataset(tmp_path, kinds=("folders",)).splits == {"train": ("a", "b"), "val": ("c",)}
