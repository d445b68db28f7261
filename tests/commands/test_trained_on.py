"""A model is not scored or tuned on the pictures that it was trained on."""

import shutil

import pytest

from compress.data.formats import open_dataset
from compress.data.seen import Seen
from compress.lite.metadata import with_threshold
from compress.reports.training_pictures import RUN_RECORD, remember, seen_by
from tests.android.samples import picture, put, run_folder, ssd
from tests.report.dots import dot_finder, write_dots

TRAINED = ("t1", "v1", "v2")


@pytest.fixture
def data(tmp_path, monkeypatch):
    """Seven pictures, none like another, in a cache of their own."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    names = {"train": ("t1", "t2"), "val": ("v1", "v2", "v3", "v4", "v5")}
    root = write_dots(tmp_path / "data", {split: dict.fromkeys(ids, ((0, 0, 200, 0),)) for split, ids in names.items()})
    for seed, path in enumerate(sorted((root / "JPEGImages").iterdir())):
        picture((64, 64), seed).save(path)
    return root


@pytest.fixture
def seen(data):
    return Seen.of([sample for sample in open_dataset(data).samples if sample.id in TRAINED])


@pytest.mark.parametrize("command", [["evaluate"], ["compare"], ["robustness", "--kinds=blur", "--strengths=1"]])
def test_a_remembered_file_is_known_wherever_it_is_copied(squeezedet, data, seen, tmp_path, command):
    model = put(tmp_path / "copy.tflite", with_threshold(dot_finder(), 0.3))
    assert squeezedet(*command, model, f"--data={data}", "--json").json["data"]["images"] == 5
    remember(dot_finder(), seen)
    about = squeezedet(*command, model, f"--data={data}", "--json").json["data"]
    assert (about["images"], about["left_out"]) == (3, 2)
    assert "2 of the 5 pictures" in "".join(squeezedet(*command, model, f"--data={data}")[1:])
    assert not seen_by(ssd())


@pytest.mark.parametrize("record", [RUN_RECORD, "splits/train.txt"])
def test_a_run_folder_and_a_comparison_of_it_know_without_the_cache(squeezedet, data, seen, tmp_path, record):
    run = run_folder(tmp_path / "run", "q", q=(dot_finder(), {}))
    (run / "stages").mkdir()
    put(run / record, seen.to_bytes() if record == RUN_RECORD else "\n".join(TRAINED))
    report = squeezedet("compare", run, f"--data={data}", f"--out={tmp_path / 'out'}", "--chosen=q", "--json").json
    assert report["data"]["images"] == 3
    assert report["notes"][1].endswith("1 pictures of train.")
    for given in (run / "models/q.tflite", tmp_path / "out"):
        shutil.rmtree(tmp_path / "cache")
        assert squeezedet("evaluate", given, f"--data={data}", "--json").json["data"]["images"] == 3


def test_ids_from_another_set_leave_nothing_out(squeezedet, data, tmp_path):
    run = run_folder(tmp_path / "run", "q", q=(dot_finder(), {}))
    (run / "stages").mkdir()
    put(run / "splits/train.txt", "v1\nelsewhere\n")
    assert squeezedet("evaluate", run, f"--data={data}", "--json").json["data"]["images"] == 5


def test_a_damaged_record_is_refused_and_not_passed_over(squeezedet, data, seen, tmp_path):
    run = run_folder(tmp_path / "run", "q", q=(dot_finder(), {}))
    put(run / RUN_RECORD, seen.to_bytes()[:-9])
    assert squeezedet("evaluate", run, f"--data={data}").refused("seen.bin", "damaged")
