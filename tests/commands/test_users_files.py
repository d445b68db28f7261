"""What `detect`, `compare` and `robustness` do with the folder that they are given."""

import os
from pathlib import Path

import pytest

from compress.system.outputs import MANIFEST, written_files
from tests.android.samples import contents, put
from tests.report.dots import dot_finder, write_dots

ODD = os.fsdecode(b"caf\xe9")
FILES = {
    "detect": ["boxes.json"],
    "compare": ["report.md", "report.html", "report.json", "chart.svg", "models/caf\\xe9.tflite"],
    "robustness": ["robustness.md", "robustness.html", "robustness.json", "robustness-blur.svg"],
}


@pytest.fixture
def command(squeezedet, tmp_path):
    """Runs one with absolute paths whose names are not UTF-8. It writes to tmp_path/out."""
    data = write_dots(tmp_path / ODD, {"train": {"t": [(1, 1, 150, 1)]}, "val": {"v": [(0, 0, 200, 0)]}})
    model = put(tmp_path / f"{ODD}.tflite", dot_finder())
    rest = {
        "detect": [data / "JPEGImages"],
        "compare": [f"--data={data}"],
        "robustness": [f"--data={data}", "--kinds=blur", "--strengths=1"],
    }
    return lambda name, *more: squeezedet(name, model, *rest[name], f"--out={tmp_path / 'out'}", *more)


@pytest.mark.parametrize(("name", "file"), [(name, file) for name, files in FILES.items() for file in files])
def test_a_file_of_the_users_stops_the_command_before_it_writes(command, tmp_path, name, file):
    put(tmp_path / "out" / file, "mine")
    assert command(name).refused(file, "would be replaced")
    assert contents(tmp_path / "out") == {file: b"mine"}


@pytest.mark.parametrize("name", FILES)
def test_a_command_repeats_with_or_without_a_manifest_until_a_file_is_edited(command, tmp_path, name):
    out, first = tmp_path / "out", command(name, "--json")
    names = contents(out).keys()
    assert first.status == 0 and names >= set(FILES[name])
    assert not any(tmp_path.name.encode() in text for text in (first.out.encode(), *contents(out).values()))
    (out / MANIFEST).unlink()  # As 0.4.0 left it.
    assert command(name).status == command(name).status == 0
    assert contents(out).keys() == names and written_files(out) == {out / each for each in names - {MANIFEST}}
    edited = out / FILES[name][0]
    edited.write_text(edited.read_text() + " ")
    assert command(name).refused(edited.name, "changed")


def test_what_is_not_in_the_way_is_left_alone(command, tmp_path):
    theirs = [put(tmp_path / "out" / name, "mine") for name in ("v.boxes.jpg", "robustness-colour.svg")]
    assert command("detect", "--json").json["pictures"][1]["drawn"] == "out/v-2.boxes.jpg"
    assert command("robustness").status == 0
    assert [path.read_text() for path in theirs] == ["mine", "mine"]


def test_the_text_of_an_error_in_json_holds_no_absolute_path(command, tmp_path):
    put(tmp_path / ODD / "JPEGImages" / f"{ODD}.png", "no picture")
    assert command("detect").refused("caf", "not a readable picture")
    text = Path(tmp_path, "out/boxes.json").read_text()
    assert "not a readable picture" in text and tmp_path.name not in text
