import json
import os
import subprocess
import sys

import pytest

from tests.data.layouts import SHOTS, edit, lay_out, put


@pytest.fixture
def inspect(squeezedet, tmp_path):
    return lambda data, *flags: squeezedet("inspect", f"--data={data}", f"--out={tmp_path / 'out'}", *flags)


def test_counts_and_fit(inspect, tmp_path):
    data = lay_out("coco", tmp_path / "set")
    found = inspect(
        data, "--json", "--input_size=200x100", "--anchors=100x60", "--classes=dog", "--unlabelled=background"
    ).json
    assert {name: (row["objects"], row["kept"]) for name, row in found["classes"].items()} == {
        "dog": (1, True),
        "cat": (2, False),
        "traffic light": (1, False),
    }
    assert found["classes"]["cat"]["splits"] == {"train": 1, "val": 1}
    assert (found["objects_per_picture"], found["fitted"]["mean_iou"]) == ([3, 1], pytest.approx(1))
    assert (tmp_path / "out" / "inspect.html").read_text().count("data:image/jpeg") == 4


def test_everything_wrong_is_listed_at_once(inspect, tmp_path):
    data = lay_out("yolo", tmp_path / "set", [*SHOTS, SHOTS[0]._replace(name="twin", split="val")])
    put(data / "labels/train/a.txt", "0 0.5 0.5\n7 0.5 0.5 0.1 0.1\n0 0.9 0.5 0.2004 0.1\n")
    put(data / "labels/train/lost.txt", "0 0.5 0.5 0.1 0.1\n")
    cut = data / "images/train/b.1.jpg"
    cut.write_bytes(cut.read_bytes()[:-50])
    outcome = inspect(data, "--json")
    found = json.loads(outcome.out)
    assert outcome.refused("a.txt line 1", "all 4 faults")
    assert [fault.split(": ")[0].rpartition("/")[2] for fault in found["faults"]] == [
        "a.txt line 1",
        "a.txt line 2",
        "lost.txt",
        "b.1.jpg",
    ]
    assert "reach outside" in found["mended"][0]
    assert "train and val, which are left out of the score: a = twin" in found["concerns"][0]
    assert "lost.txt" in (tmp_path / "out" / "inspect.html").read_text()


def test_a_set_with_no_readable_label_still_gets_its_list(inspect, tmp_path):
    for file in lay_out("voc", tmp_path / "set").rglob("*.xml"):
        put(file, "<annotation>")
    outcome = inspect(tmp_path / "set")
    assert outcome.refused("a.xml")
    assert outcome.out.count("not well-formed") == 4


def test_a_class_name_stays_text(inspect, tmp_path):
    edit(lay_out("voc", tmp_path / "set") / "Annotations/a.xml", "dog", "&lt;b&gt;dog")
    assert "<b>dog" in inspect(tmp_path / "set").out
    page = (tmp_path / "out" / "inspect.html").read_text()
    assert "&lt;b&gt;dog" in page
    assert "<b>" not in page


def test_a_set_that_is_all_one_picture_has_sound_labels_and_a_concern(inspect, tmp_path):
    data = lay_out("voc beside", tmp_path / "set", [SHOTS[0]._replace(name=name) for name in "abcd"])
    found = inspect(data, "--json").json
    assert not found["faults"] and "Too few distinct pictures" in found["concerns"][0]


def test_a_page_of_the_users_is_not_replaced(inspect, tmp_path):
    data = lay_out("voc", tmp_path / "set")
    assert inspect(data, "--json").json == inspect(data, "--json").json
    put(tmp_path / "out" / "inspect.html", "mine")
    assert inspect(data).refused("inspect.html", "would be replaced")
    assert (tmp_path / "out" / "inspect.html").read_text() == "mine"


def test_neither_page_nor_json_holds_an_absolute_path_or_bytes_that_are_not_text(inspect, tmp_path):
    name = os.fsdecode(b"caf\xe9")
    data = lay_out("yolo", tmp_path / name, [*SHOTS, SHOTS[0]._replace(name=name)])
    put(data / "labels/train" / f"{name}2.txt", "0 0.5 0.5 0.1 0.1\n")
    out = inspect(data, "--json").out
    assert json.loads(out)["faults"][0].startswith(r"caf\xe9/labels/train/caf\xe92.txt: there is no picture")
    for text in (out, (tmp_path / "out" / "inspect.html").read_text()):
        assert str(tmp_path) not in text and "udce9" not in text


def test_tensorflow_is_not_imported(tmp_path):
    script = "import sys, pipelines.cli as cli; sys.exit(cli.main() or 'tensorflow' in sys.modules)"
    flags = f"--data={lay_out('voc', tmp_path / 'set')}", f"--out={tmp_path}"
    subprocess.run([sys.executable, "-c", script, "inspect", *flags], check=True, capture_output=True)
