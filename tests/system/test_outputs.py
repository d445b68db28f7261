import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from compress.errors import InputError
from compress.system.names import ShownPaths, shown
from compress.system.outputs import MANIFEST, Outputs, written_files


def test_our_own_file_is_replaced_and_removed_even_in_a_copied_folder(tmp_path):
    Outputs(tmp_path / "a").write("deep/x.txt", "one")
    copy = Outputs(shutil.copytree(tmp_path / "a", tmp_path / "b", copy_function=shutil.copy))
    copy.check(["deep/x.txt", "new.txt"])
    copy.write("deep/x.txt", "two")
    assert (tmp_path / "b/deep/x.txt").read_text() == "two"
    copy.remove("deep/x.txt")
    assert not (tmp_path / "b/deep/x.txt").exists()


@pytest.mark.parametrize("how", ["never ours", "edited", "linked"])
def test_the_users_file_is_neither_replaced_nor_removed(tmp_path, how):
    outputs, path = Outputs(tmp_path), tmp_path / "x"
    if how != "never ours":
        outputs.write("x", "mine" if how == "linked" else "ours")
        times = path.stat()
    if how == "linked":
        path.symlink_to(path.rename(tmp_path / "elsewhere"))
    path.write_text("mine")
    if how == "edited":
        os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
        outputs.adopt(["x"])
    for attempt in (lambda: outputs.check(["x"]), lambda: outputs.write("x", "new")):
        with pytest.raises(InputError, match="would be replaced"):
            attempt()
    outputs.remove("x")
    assert path.read_text() == "mine" and not list(tmp_path.glob("*.partial"))


def test_a_file_of_the_users_that_says_the_same_stays_theirs(tmp_path):
    (tmp_path / "x").write_text("same")
    Outputs(tmp_path).write("x", "same")
    assert not Outputs(tmp_path).owns("x")


def test_a_file_where_a_folder_is_needed_is_refused(tmp_path):
    (tmp_path / "models").write_text("")
    with pytest.raises(InputError, match="models is a file"):
        Outputs(tmp_path).check(["models/a/b"])


def test_a_kill_before_the_file_takes_its_place_or_within_a_line_loses_nothing(tmp_path, monkeypatch):
    Outputs(tmp_path).write("x", "one")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Path, "replace", lambda *_: 1 / 0)
        Outputs(tmp_path).write("x", "two")
    with (tmp_path / MANIFEST).open("a") as manifest:
        manifest.write('{"name": "x", "sh')
    assert (tmp_path / "x").read_text() == "one"
    Outputs(tmp_path).write("x", "three")
    assert Outputs(tmp_path).names() == ["x"]


def test_writers_that_share_a_folder_know_each_others_files(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda i: Outputs(tmp_path).write(f"{i % 3}", "x" * i), range(90)))
    assert Outputs(tmp_path).names() == ["0", "1", "2"]


def test_adopted_files_become_ours(tmp_path):
    (tmp_path / "old").write_text("from before")
    Outputs(tmp_path).adopt(["old", "missing"])
    assert Outputs(tmp_path).names() == ["old"]


def test_written_files_are_found_from_above_and_below_and_hide_nothing_else(tmp_path):
    data, odd = tmp_path / "data", os.fsdecode(b"caf\xe9.jpg")
    Outputs(tmp_path).write("data/a.jpg", "drawn")
    Outputs(tmp_path).write("beside.jpg", "drawn")
    inner = Outputs(data / "out")
    for name in (odd, "edited.txt"):
        inner.write(name, "ours")
    inner.write("labels.txt", "0", is_data=True)
    (data / "out/edited.txt").write_text("now the user's")
    (data / "out/theirs.jpg").write_text("")
    assert written_files(data) == {data / "a.jpg", data / "out" / odd, data / "out/labels.txt"}
    assert written_files(data / "out") == {data / "out" / odd}
    (tmp_path / "view").mkdir()
    (tmp_path / "view/link").symlink_to(data)
    (data / "loop").symlink_to(tmp_path / "view")
    assert tmp_path / "view/link/a.jpg" in written_files(tmp_path / "view")


def test_shown_paths_are_relative_distinct_and_valid_text(tmp_path, monkeypatch):
    (tmp_path / "here").mkdir()
    monkeypatch.chdir(tmp_path / "here")
    given = [tmp_path / "a/x.png", tmp_path / "b/x.png", tmp_path / "here/c/x.png", Path("../d.png")]
    assert list(map(ShownPaths(given), given)) == ["a/x.png", "b/x.png", "c/x.png", "../d.png"]
    assert shown(tmp_path / os.fsdecode(b"caf\xe9.png")) == r"caf\xe9.png"
