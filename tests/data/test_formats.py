import shutil
from collections import Counter

import pytest

from compress.data.splits import select
from compress.errors import InputError
from tests.data.layouts import (
    NAMES,
    SHOTS,
    WITH_SPLITS,
    WITHOUT_SPLITS,
    edit,
    expected,
    lay_out,
    objects_of,
    picture,
    put,
    read,
    voc_text,
    yolo_text,
)

EVERY = [*WITH_SPLITS, *WITHOUT_SPLITS]
POLYGON = "0 0.05 0.2 0.55 0.3 0.3 0.8"
DOG = "0 0.300000 0.500000 0.500000 0.600000"


@pytest.mark.parametrize("layout", EVERY)
def test_the_same_boxes_give_the_same_data_set(layout, tmp_path):
    data = read(lay_out(layout, tmp_path))
    assert (data.format, data.metric, data.mended) == (layout.split()[0], "voc_ap", ())
    assert data.classes == (NAMES if data.format == "yolo" else ("cat", "dog", "traffic light"))
    assert objects_of(data) == expected()
    assert data.splits == ({"train": ("a", "b.1", "c"), "val": ("d é",)} if layout in WITH_SPLITS else {})


@pytest.mark.parametrize("layout", EVERY)
def test_files_as_windows_and_macos_leave_them_read_the_same(layout, tmp_path):
    clean = read(lay_out(layout, tmp_path))
    for path in [path for path in tmp_path.rglob("*") if path.is_file()]:
        if path.suffix != ".jpg":
            path.write_bytes(b"\xef\xbb\xbf\r\n" + path.read_bytes().replace(b"\n", b" \r\n\r\n"))
        path.with_name(f"._{path.name}").write_bytes(b"\0\5\x16\7\xff")
        path.rename(path.with_suffix(path.suffix.upper()))
    put(tmp_path / "README.txt", "Exported on 3 May 2024 at 10 30 GMT\n")
    data = read(tmp_path)
    assert (objects_of(data), data.splits, data.mended) == (expected(), clean.splits, ())


@pytest.mark.parametrize(
    "layout", ["voc roboflow", "coco", "coco roboflow", "yolo", "yolo roboflow", "kitti tao", "csv roboflow", "labelme"]
)
def test_namesakes_in_two_splits_keep_their_own_labels(layout, tmp_path):
    data = read(lay_out(layout, tmp_path, [SHOTS[0], SHOTS[3]._replace(name="a")]))
    assert objects_of(data) == {"train/a": SHOTS[0].objects, "val/a": SHOTS[3].objects}
    assert data.splits == {"train": ("train/a",), "val": ("val/a",)}


@pytest.mark.parametrize(
    ("layout", "file", "old", "new"),
    [
        ("yolo", "labels/train/a.txt", DOG, POLYGON),
        ("yolo", "labels/train/a.txt", DOG, "0\t0,3\t0,5\t0,5\t0,6"),
        ("yolo", "labels/train/a.txt", DOG, "0,0.3,0.5,0.5,0.6"),
        ("yolo", "labels/train/a.txt", DOG, "0; 0,3; 0,5; 0,5; 0,6;"),
        ("yolo", "labels/train/a.txt", DOG, "# checked\n0.0 3e-1 .5 .5 .6 0.93"),
        ("yolo", "data.yaml", "path: /home/me/pets", "path: C:\\Users\\me\\pets"),
        ("voc", "Annotations/a.xml", "<xmin>11<", "<xmin> 11,0\n<"),
        ("voc", "Annotations/a.xml", "<xmin>11</xmin><ymin>21</ymin>", "<YMIN>21</YMIN><xmin>11</xmin>"),
        ("voc", "Annotations/a.xml", "<name>dog</name>", "<part><name>head</name></part><name> dog </name>"),
        ("voc", "Annotations/a.xml", "<annotation>", '<annotation xmlns="urn:labels" verified="yes">'),
        ("voc", "Annotations/a.xml", "a.jpg", "c.jpg"),
        ("coco label studio", "result.json", '"image_id": 0', '"image_id": "0"'),
        ("coco label studio", "result.json", "d \\u00e9", "d%20%C3%A9"),
        ("coco label studio", "result.json", '"bbox": [10, 20, 100, 60]', '"segmentation": [[10,20,110,30,50,80]]'),
        ("yolo labelimg", "classes.txt", "dog\n", "# classes\n#\ndog\n#more\n"),
        (
            "csv roboflow",
            "train/_annotations.csv",
            "filename,width,height,class,xmin",
            "Boxes\n,,\nImage, Width,Height,Label,X Min",
        ),
        ("csv roboflow", "train/_annotations.csv", "33.5,41.25\n", '"33,5",41.25,,\n,,,\n'),
        (
            "cvat",
            "annotations.xml",
            '<box label="dog" xtl="10" ytl="20" xbr="110" ybr="80"',
            '<polygon label="dog" points="10,20;110,30;50,80"',
        ),
        (
            "cvat",
            "annotations.xml",
            '<box label="dog" xtl="10" ytl="20" xbr="110" ybr="80"',
            '<mask label="dog" left="10" top="20" width="100" height="60"',
        ),
        (
            "cvat",
            "annotations.xml",
            '<box label="dog" xtl="10" ytl="20" xbr="110" ybr="80"',
            '<ellipse label="dog" cx="60" cy="50" rx="30" ry="50" rotation="90"',
        ),
        (
            "cvat",
            "annotations.xml",
            'xtl="10" ytl="20" xbr="110" ybr="80"/>',
            'xtl="30" ytl="0" xbr="90" ybr="100" rotation="270"/><tag label="day"/>',
        ),
    ],
)
def test_other_spellings_give_the_same_boxes(layout, file, old, new, tmp_path):
    edit(lay_out(layout, tmp_path) / file, old, new)
    assert objects_of(read(tmp_path)) == expected()


@pytest.mark.parametrize(
    ("layout", "file", "old", "new", "words"),
    [
        ("yolo", "labels/train/a.txt", DOG, "0 0.3 0.5 0.5", "a.txt line 1: 4 fields"),
        ("yolo", "labels/train/a.txt", DOG, "3 0.3 0.5 0.5 0.6", "a.txt line 1: class 3 has no name in data.yaml"),
        ("yolo", "labels/train/a.txt", DOG, "0 60 50 100 60", "a.txt line 1: 100 is past 1"),
        ("yolo", "labels/train/a.txt", DOG, "0 0.3 nan 0.5 0.6", "a.txt line 1: field 3 is 'nan'"),
        ("yolo", "labels/train/a.txt", DOG, "dog 0.3 0.5 0.5 0.6", "a.txt line 1: 'dog' is not a class's number"),
        ("yolo", "data.yaml", "names:", "names: [", "data.yaml: not valid YAML"),
        ("kitti", "training/label_2/a.txt", " 0 0\n", "\n", "a.txt line 1: 13 fields"),
        ("kitti", "training/label_2/a.txt", "110", "1l0", "a.txt line 1: field 7 is '1l0'"),
        ("kitti", "training/label_2/a.txt", "10 20 110", "510 20 610", "a.txt: the dog at 510, 20 .* outside"),
        ("voc", "Annotations/a.xml", "</annotation>", "", "a.xml: not well-formed"),
        ("voc", "Annotations/a.xml", "<xmin>11</xmin>", "", "a.xml object 1: <xmin> is missing"),
        ("voc", "Annotations/a.xml", "<name>cat</name>", "", "a.xml object 2: it has no <name>"),
        ("voc", "Annotations/a.xml", "<width>200", "<width>300", "a.xml: the labels are for a picture of 300x100"),
        ("coco", "annotations/instances_val2017.json", "}]}", "", "val2017.json: not valid JSON"),
        ("coco", "annotations/instances_val2017.json", '"annotations"', '"labels"', 'no list of "annotations"'),
        ("coco label studio", "result.json", '"image_id": 0', '"image_id": 9', "annotation 0: image_id 9"),
        ("coco label studio", "result.json", '"category_id": 1', '"category_id": 2', "annotation 0: category_id 2"),
        ("coco label studio", "result.json", '"id": 1, "file', '"id": 0, "file', "two images have the id 0"),
        ("coco label studio", "result.json", "[10, 20, 100, 60]", "[10, 20]", "annotation 0: bbox is not"),
        ("csv roboflow", "train/_annotations.csv", "dog,10", "dog,", "csv line 2: xmin is missing"),
        ("csv roboflow", "train/_annotations.csv", "dog", "big,dog", "csv line 2: 9 fields, but the header has 8"),
        ("csv roboflow", "train/_annotations.csv", ",class", ",kind", "one column called class"),
        ("cvat", "annotations.xml", 'xtl="10"', "", "image a.jpg: xtl of a <box> is missing"),
        ("cvat", "annotations.xml", "</annotations>", "", "annotations.xml: not well-formed"),
        ("labelme beside", "a.json", '"label": "dog"', '"text": "dog"', 'a.json shape 1: it has no "label"'),
        ("labelme beside", "a.json", '"shapes"', '"marks"', 'a.json: it has no list of "shapes"'),
        ("labelme beside", "a.json", '"imagePath"', "", "a.json: not valid JSON"),
    ],
)
def test_a_fault_that_loses_labels_is_named(layout, file, old, new, words, tmp_path):
    edit(lay_out(layout, tmp_path) / file, old, new)
    with pytest.raises(InputError, match=words) as refusal:
        read(tmp_path)
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("layout", EVERY)
def test_labels_whose_picture_is_missing_stop_the_reading(layout, tmp_path):
    next(lay_out(layout, tmp_path).rglob("d é.jpg")).unlink()
    with pytest.raises(InputError, match=r"no picture .*d é"):
        read(tmp_path)


def test_masks_and_run_folders_are_not_part_of_the_set(tmp_path):
    lay_out("voc", tmp_path)
    picture(tmp_path / "SegmentationClass" / "a.png", (200, 100))
    put(tmp_path / "runs" / "one" / "splits" / "scored.txt", "a\n")
    put(tmp_path / "runs" / "one" / "splits" / "tune.txt", "c\n")
    put(tmp_path / "runs" / "one" / "splits" / "train.txt", "d é\n")
    (tmp_path / "JPEGImages" / "loop").symlink_to(tmp_path)
    data = read(tmp_path)
    assert {sample.path.parent.name for sample in data.samples} == {"JPEGImages"}
    assert data.splits["train"] == ("a", "b.1", "c")


def test_a_label_file_between_two_pictures_is_not_guessed(tmp_path):
    picture(lay_out("voc", tmp_path) / "JPEGImages" / "a.png", (200, 100))
    with pytest.raises(InputError, match=r"a.xml: a could be JPEGImages/a.jpg or JPEGImages/a.png"):
        read(tmp_path)


def test_a_copy_of_the_pictures_folder_does_no_harm(tmp_path):
    shutil.copytree(lay_out("voc", tmp_path) / "JPEGImages", tmp_path / "images")
    assert objects_of(read(tmp_path)) == expected()


@pytest.mark.parametrize("layout", ["coco", "kitti"])
def test_shares_in_place_of_pixels_are_refused(layout, tmp_path):
    with pytest.raises(InputError, match="boxes are in pixels"):
        read(lay_out(layout, tmp_path, [SHOTS[0]._replace(objects=[("dog", (0.1, 0.2, 0.5, 0.9))])]))


def test_a_second_format_is_passed_over_unless_it_holds_more(tmp_path):
    put(lay_out("voc beside", tmp_path) / "a.txt", yolo_text(SHOTS[0]))
    assert objects_of(read(tmp_path)) == expected()
    (tmp_path / "a.xml").unlink()
    with pytest.raises(InputError, match=r"a.jpg is labelled only in YOLO"):
        read(tmp_path)


def test_two_different_label_files_for_a_picture_are_refused(tmp_path):
    put(lay_out("voc", tmp_path) / "old" / "a.xml", voc_text(SHOTS[0]._replace(objects=SHOTS[0].objects[:1])))
    with pytest.raises(InputError, match=r"a.jpg has other labels in Annotations/a.xml"):
        read(tmp_path)


def test_yolo_names_stay_text_and_may_be_absent(tmp_path):
    put(lay_out("yolo", tmp_path) / "data.yaml", "names: [no, 010, on]")
    assert read(tmp_path).classes == ("no", "010", "on")
    (tmp_path / "data.yaml").unlink()
    assert read(tmp_path).classes == ("0", "1", "2")


def test_crowds_and_difficult_objects_are_marked(tmp_path):
    edit(lay_out("voc", tmp_path / "voc") / "Annotations/a.xml", "</name>", "</name><difficult>True</difficult>")
    edit(lay_out("coco label studio", tmp_path / "coco") / "result.json", '"bbox"', '"iscrowd": 1, "bbox"')
    for name in ("voc", "coco"):
        assert [label.difficult for label in read(tmp_path / name).samples[0].labels] == [True, False]


def test_classes_are_chosen_in_any_letter_case(tmp_path):
    assert read(lay_out("voc", tmp_path), ["DOG", "cat"]).classes == ("dog", "cat")
    with pytest.raises(InputError, match=r"no class 'cow'.*cat, dog, traffic light"):
        read(tmp_path, ["cow"])


@pytest.mark.parametrize(("gone", "words"), [("Annotations", "no labels"), ("JPEGImages", "no pictures")])
def test_half_a_set_is_refused(gone, words, tmp_path):
    shutil.rmtree(lay_out("voc", tmp_path) / gone)
    with pytest.raises(InputError, match=words):
        read(tmp_path)


@pytest.mark.parametrize(
    ("layout", "file", "size"),
    [
        ("voc", "Annotations/a.xml", 10**7),
        ("yolo", "labels/train/a.txt", 10**7),
        ("coco label studio", "result.json", 10**9),
        ("voc", "JPEGImages/a.jpg", 5 * 10**8),
    ],
)
def test_a_file_past_its_limit_is_refused(layout, file, size, tmp_path):
    with (lay_out(layout, tmp_path) / file).open("r+b") as sparse:
        sparse.truncate(size + 1)
    with pytest.raises(InputError, match=f"{file}: .* past the limit of {size:,}"):
        read(tmp_path)


def test_voc_as_published(shared):
    data = read(shared / "data" / "voc-original-format")
    sample = next(sample for sample in select(data, "all") if sample.id == "000006")
    assert (len(data.samples), data.mended, sample.labels[0].box) == (13, (), (186, 134, 282, 242))
    assert Counter(label.name for label in sample.labels if label.difficult) == {"chair": 4}
