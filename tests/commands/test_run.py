import json
import math
import re
import shutil
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from compress.graph.cost import cost
from compress.lite.inspection import layers_of, parameters_of
from compress.models.weights import load_weights, save_weights
from compress.stages.plan import make_plan
from compress.stages.runner import run_stages
from compress.stages.settings import Settings
from compress.training.loop import History
from pipelines.run.folder import RunFolder


@pytest.fixture(scope="module")
def weights(trained, tmp_path_factory):
    save_weights(trained, path := tmp_path_factory.mktemp("weights") / "trained.npz")
    return path


@pytest.fixture
def data(scenes, tmp_path):
    return shutil.copytree(scenes, tmp_path / "data")


def input_size_of(file):
    _, height, width, _ = Interpreter(model_content=file).get_input_details()[0]["shape"].tolist()
    return [width, height]


@pytest.fixture
def timed_by_weights(trained, monkeypatch):
    """A machine whose time goes by the number of weights and of pixels, so that no test goes by the clock."""

    def latencies_ms(files, *_):
        whole = trained.parameters * math.prod(trained.input_size)
        return [100 * parameters_of(file) * math.prod(input_size_of(file)) / whole for file in files]

    monkeypatch.setattr("compress.budget.slimming.latencies_ms", latencies_ms)
    monkeypatch.setattr("compress.reports.rows.latencies_ms", latencies_ms)


@pytest.fixture
def run(squeezedet, data, weights, tmp_path, quick_int8):
    """Compresses the trained detector into tmp_path/out."""
    return lambda *flags: squeezedet(
        "run", f"--data={data}", f"--weights={weights}", f"--out={tmp_path}/out", "--json", *flags
    )


def row(report, name):
    return next(row for row in report["models"] if row["name"] == name)


def test_deep_compression_from_weights_to_report(run, squeezedet, data, tmp_path):
    out, flags = tmp_path / "out", ["--preset=deep_compression", "--steps=train:4,prune:200,cluster:4,quantize:4"]
    report = run(*flags, "--context=0", "--corruption=0").json
    assert [row["name"] for row in report["models"]] == ["float", "int8", "prune", "cluster", "quantize"]
    chosen = row(report, report["chosen"])
    file = (out / chosen["file"]).read_bytes()
    assert (chosen["bytes"], chosen["download_bytes"]) == (len(file), len(zlib.compress(file, 9)))
    assert max(layer.levels for layer in layers_of(file)) == chosen["levels"] <= 64
    assert chosen["sparsity"] >= 0.666
    assert chosen["map"] > 50
    assert squeezedet("evaluate", out / chosen["file"], f"--data={data}", "--json").json["map"] == chosen["map"]
    assert (
        squeezedet("evaluate", out / "weights" / "quantize.npz", f"--data={data}", "--json").json["map"]
        == chosen["map"]
    )
    assert json.loads((out / "report.json").read_text()) == report
    assert len(report["training"]["prune"]["loss"]) == 100
    assert list((out / "stages").glob("prune-*/logs/events.*"))
    splits = [set((out / "splits" / f"{name}.txt").read_text().split()) for name in ("train", "tune", "scored")]
    assert 8 <= len(splits[1]) <= 16 and len(splits[2]) == 30  # A tenth is drawn by the files' hashes.
    assert sum(map(len, splits)) == len(set.union(*splits)) == 150

    again = squeezedet("run", f"--flagfile={out}/flags.txt", "--json")
    assert "starting" not in again.err
    assert row(again.json, "quantize")["download_bytes"] == chosen["download_bytes"]

    kept = set((out / "stages").glob("*/weights.npz"))
    changed = squeezedet("run", f"--flagfile={out}/flags.txt", "--bits=4", "--json")
    assert [line for line in changed.err.splitlines() if "starting" in line] == ["quantize: starting"]
    assert row(changed.json, "quantize")["levels"] <= 16
    assert kept < set((out / "stages").glob("*/weights.npz"))


def test_a_size_budget_is_met_by_the_real_file_and_nearly_used(run):
    report = run("--minutes=0", "--max_size=20KB").json
    chosen = row(report, report["chosen"])
    assert 19_400 <= chosen["download_bytes"] <= 20_000
    assert chosen["map"] > row(report, "float")["map"] - 10
    assert len(report["curve"]) >= 3


def test_training_between_roundings_keeps_the_size_and_resumes(run, tmp_path, timed_by_weights):
    flags = ["--steps=slim:20,quantize:30", "--max_size=20KB", "--speedup=1.6", "--context=0", "--corruption=0"]
    flags += ["--input_size=192x128"]
    report = run(*flags).json
    chosen = row(report, "quantize")
    assert 19_400 <= chosen["download_bytes"] <= 20_000 and chosen["levels"] <= 64
    assert chosen["map"] > row(report, "float")["map"] - 10
    assert report["training"]["quantize"]["steps"] == 30
    full, slim = (load_weights(tmp_path / "out" / "weights" / f"{name}.npz") for name in ("float", "slim"))
    assert cost(full) >= 1.6 * cost(slim)

    file = (tmp_path / "out" / chosen["file"]).read_bytes()
    (folder,) = (tmp_path / "out" / "stages").glob("quantize-*")
    for path in (*folder.glob("weights.*"), *folder.glob("part2.*"), tmp_path / "out" / "report.json"):
        path.unlink()
    resumed = run(*flags)
    assert resumed.json["training"]["quantize"]["steps"] == 30 and "slim: starting" not in resumed.err
    assert (tmp_path / "out" / chosen["file"]).read_bytes() == file


def test_a_trained_rounding_that_has_outgrown_the_size_is_refitted_and_not_thrown_away(run, tmp_path, monkeypatch):
    def train(job, *_):
        """It scatters the weights that are left, so that they cost far more bits, and leaves a mark in a bias."""
        rng, model = np.random.default_rng(0), job.model
        free = {layer.name: ~job.kernel(layer, model.kernels[layer.name])._frozen.numpy() for layer in model.layers}
        kernels = {
            n: (k + free[n] * rng.normal(0, 3 * k.std(), k.shape)).astype(k.dtype) for n, k in model.kernels.items()
        }
        biases = model.biases | {"conv12": model.biases["conv12"] + 1000}
        return replace(model, kernels=kernels, biases=biases), History(job.steps, [1.0] * job.steps)

    monkeypatch.setattr("compress.training.fine_tuner.train", train)
    report = run("--stages=quantize", "--steps=quantize:900", "--max_size=40KB").json
    assert row(report, "quantize")["download_bytes"] <= 40_000
    assert np.median(load_weights(tmp_path / "out/weights/quantize.npz").biases["conv12"]) > 2500


def test_an_unused_gpu_is_mentioned(run, monkeypatch):
    monkeypatch.setattr("pipelines.run.results.unused_gpu", lambda in_use: f"{in_use} in use")
    assert " in use\n" in run("--minutes=0", "--stages=slim", "--max_size=1MB").err


def test_a_round_added_to_a_finished_run_trains_on_from_it(run, tmp_path):
    flags = ["--stages=train", "--optimizer=sgd", "--learning_rate=0.0001", "--warmup=2"]
    run(*flags, "--steps=train:3")
    outcome = run(*flags, "--steps=train:3+4")
    assert outcome.err.count("train: starting") == 1
    assert [step for step, _ in outcome.json["training"]["train"]["loss"]] == [1, 2, 3, 4, 5, 6, 7]
    assert "--steps=train:3+4" in (tmp_path / "out" / "flags.txt").read_text().split()


@pytest.mark.usefixtures("few_examples")
def test_a_later_round_of_slim_keeps_the_widths_and_dwells_on_mistakes_from_then_on(run, monkeypatch):
    jobs = []

    def train(job, *_):
        jobs.append(job)
        return job.model, History(job.steps, [1.0] * job.steps)

    monkeypatch.setattr("compress.training.fine_tuner.train", train)
    report = run("--steps=slim:5+7,quantize:3", "--max_size=20KB").json
    assert [(job.steps, job.hard_examples is not None) for job in jobs] == [(5, False), (7, True), *[(1, True)] * 3]
    assert jobs[0].model.parameters == jobs[1].model.parameters < jobs[1].teacher.parameters
    assert jobs[0].recipe.seed != jobs[1].recipe.seed
    assert report["training"]["slim"]["steps"] == 12


@pytest.mark.parametrize(("before", "after", "kept"), [(0.0, 0.25, 0.15), (0.25, 0.0, 0.0)])
def test_a_later_round_ends_between_its_ends_if_that_is_better(
    run, trained, tmp_path, monkeypatch, before, after, kept
):
    def boxes_off(detector, by):
        return detector.with_weights({}, {"conv12": trained.biases["conv12"] + by})

    def train(job, *_):
        return boxes_off(job.model, after if job.steps else before), History(job.steps, [1.0] * job.steps)

    monkeypatch.setattr("compress.training.fine_tuner.train", train)
    run("--stages=train", "--steps=train:0+4")
    result = load_weights(tmp_path / "out" / "weights" / "float.npz")
    assert np.allclose(result.biases["conv12"] - trained.biases["conv12"], kept, atol=1e-4)


@pytest.mark.usefixtures("few_examples")
def test_a_budget_out_of_reach_is_status_1_with_the_nearest_model(run, tmp_path):
    outcome = run("--minutes=0", "--max_size=1KB", "--postprocess=false")
    report = json.loads(outcome.out)
    assert outcome.status == 1
    assert "--max_size was missed" in report["missed"][0]
    assert row(report, report["chosen"])["download_bytes"] < 6000


def test_a_report_never_outlives_its_data(run, data, tmp_path, monkeypatch):
    flags = ["--minutes=0", "--stages=slim", "--max_size=1MB"]
    first = run(*flags).json
    assert run(*flags).err == ""
    for label in sorted((data / "Annotations").iterdir())[-30:]:
        label.write_text(label.read_text().replace("<name>car", "<name>tree"))

    def disk_is_full(*_, **__):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr("pipelines.run.results.write_report", disk_is_full)
        assert "Free some space" in run(*flags).err
    assert not list((tmp_path / "out").glob("report.*"))
    assert row(run(*flags).json, "float")["map"] < row(first, "float")["map"] - 10


@pytest.mark.usefixtures("few_examples")
def test_a_run_stopped_at_random_writes_ends_with_an_unbroken_ones_files(run, tmp_path, monkeypatch):
    flags, out = ["--stages=prune,cluster", "--steps=prune:3,cluster:0", "--postprocess=false"], tmp_path / "out"
    flags += ["--max_size=40KB", "--optimizer=adam"]
    monkeypatch.setattr("compress.training.loop.CHECKPOINT_SECONDS", 0)
    expected = run(*flags).json
    files = {path: path.read_bytes() for path in out.glob("models/*")}
    shutil.rmtree(out)

    class Killed(BaseException):
        pass

    def dying(path, target, replace=Path.replace):
        if not next(fuse, False):
            raise Killed
        return replace(path, target)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", dying)
        for writes in np.random.default_rng(0).integers(5, 14, 3):
            fuse = iter([True] * writes)
            with pytest.raises(Killed):
                run(*flags)
            assert not (out / "report.json").exists()
    assert [each["map"] for each in run(*flags).json["models"]] == [each["map"] for each in expected["models"]]
    assert {path: path.read_bytes() for path in out.glob("models/*")} == files


def test_two_runs_cannot_share_a_folder(run, tmp_path):
    with RunFolder(tmp_path / "out").locked():
        assert run().refused("in use by another run")


@pytest.mark.parametrize(
    "name", ["report.md", "flags.txt", "models/float.tflite", "weights/slim.npz", "splits/tune.txt"]
)
def test_a_users_file_is_never_replaced(run, tmp_path, name):
    (tmp_path / "out" / "stages").mkdir(parents=True)
    (path := tmp_path / "out" / name).parent.mkdir(exist_ok=True)
    path.write_text("mine")
    assert run().refused(name, "would be replaced")
    assert path.read_text() == "mine"


def test_a_run_keeps_the_users_other_files_and_its_own_weights(run, data, tmp_path):
    out, flags = data / "out", ["--minutes=0", "--postprocess=false", "--max_size=1MB", f"--out={data}/out"]
    flags += ["--second_order=false", "--rounding=nearest"]
    for path in (mine := [out / "models" / "prune.tflite", out / "weights" / "prune.npz"]):
        path.parent.mkdir(parents=True)
        path.write_text("mine")
    assert run(*flags, "--stages=cluster").status == 0
    assert run(*flags, "--stages=cluster").err == ""  # Its own output, inside the data, is no change to that.
    given = (out / "weights" / "cluster.npz").read_bytes()
    assert run(*flags, "--stages=cluster", f"--weights={out}/weights/cluster.npz").refused("would be replaced")
    report = run(*flags, "--stages=quantize", f"--weights={out}/weights/cluster.json").json
    assert (out / "weights" / "cluster.npz").read_bytes() == given
    assert not (out / "models" / "cluster.tflite").exists()
    assert [path.read_text() for path in mine] == ["mine", "mine"]
    assert str(tmp_path) not in json.dumps(report) + (out / "report.html").read_text()


def test_pictures_that_the_weights_were_trained_on_are_not_scored(run, squeezedet, data, tmp_path):
    flags = ["--stages=train", "--steps=train:2", "--warmup=2", "--optimizer=sgd", "--learning_rate=0.0001"]
    first = run(*flags).json
    lists = data / "ImageSets" / "Main"
    moved = (tmp_path / "out" / "splits" / "train.txt").read_text().split()[:20]
    (lists / "train.txt").write_text("\n".join(set((lists / "train.txt").read_text().split()) - set(moved)))
    (lists / "val.txt").write_text((lists / "val.txt").read_text() + "\n".join(moved))
    outcome = run(*flags, f"--weights={tmp_path}/out", f"--out={tmp_path}/next")
    assert outcome.json["data"]["images"] == first["data"]["images"] == 30
    assert any("20" in note and note in outcome.err for note in outcome.json["notes"])
    copy = shutil.copy(tmp_path / "out" / "models" / "float.tflite", tmp_path)
    assert squeezedet("evaluate", copy, f"--data={data}", "--json").json["data"]["images"] == 30


def test_the_drop_search_gives_a_smaller_model_the_more_it_may_lose(run):
    tight, loose = (json.loads(run("--minutes=0", f"--max_drop={drop}", "--tune_split=train").out) for drop in (2, 25))
    sizes = [row(report, "quantize")["download_bytes"] for report in (tight, loose)]
    assert row(tight, "int8")["download_bytes"] / 2 > sizes[0] > 1.1 * sizes[1]
    assert row(tight, "quantize")["map"] > row(tight, "float")["map"] - 6
    assert all(report["curve"][0]["drop"] > report["curve"][-1]["drop"] for report in (tight, loose))


@pytest.mark.parametrize(("flag", "most"), [("--max_latency=50ms", 50), ("--speedup=1.8", 100 / 1.8)])
def test_the_latency_search_slims_until_the_file_is_fast_enough(run, timed_by_weights, flag, most):
    report = run("--minutes=0", "--stages=slim", "--max_size=1MB", "--input_size=192x128", flag).json
    assert report["chosen"] == "slim" and report["model"]["input_size"] == [192, 128]
    assert 0.15 * most < row(report, "slim")["latency_ms"] <= most


def test_a_hard_budget_of_time_takes_pixels_too(run, timed_by_weights, tmp_path):
    report = run("--stages=slim", "--minutes=0", "--max_size=1MB", "--speedup=4").json
    chosen, size = row(report, report["chosen"]), report["model"]["input_size"]
    assert size == input_size_of((tmp_path / "out" / chosen["file"]).read_bytes()) < [192, 128]
    assert chosen["latency_ms"] <= 100 / 4 and chosen["map"] > 50
    assert any(f"{size[0]}×{size[1]} pixels where float takes 192×128" in note for note in report["notes"])


def test_a_latency_that_is_met_already_takes_nothing(trained, scene_data, timed_by_weights, monkeypatch):
    monkeypatch.setattr("compress.budget.resolution.LayerStatistics", None)
    settings = Settings.of({"stages": ("slim",), "minutes": 0, "max_latency": 200}, has_weights=True)
    *_, result = run_stages(make_plan(scene_data, trained, settings))
    assert (result.model.input_size, result.model.parameters) == (trained.input_size, trained.parameters)


def test_several_sizes_get_a_row_and_a_file_each(run, squeezedet, data, tmp_path):
    report = run("--minutes=0", "--max_size=16KB,30KB").json
    assert [each["name"] for each in report["models"]] == ["float", "int8", "quantize-30KB", "quantize-16KB"]
    for size in (16, 30):
        own = row(report, f"quantize-{size}KB")
        assert 960 * size <= len(zlib.compress((tmp_path / "out" / own["file"]).read_bytes(), 9)) <= 1000 * size
    assert report["chosen"] in ("quantize-30KB", "quantize-16KB")  # Both fit, and a few tuning pictures decide.
    copy = shutil.copy(tmp_path / "out" / "models" / "quantize-16KB.tflite", tmp_path)
    found = squeezedet("detect", copy, data / "JPEGImages" / "0140.jpg", "--json").json
    assert found["threshold"] == row(report, "quantize-16KB")["threshold"]


@pytest.mark.parametrize(
    ("flag", "words"),
    [
        ("--data=nowhere", ["nowhere", "no such folder"]),
        ("--max_sise=1KB", ["--max_sise", "Did you mean --max_size?"]),
        ("--max_size=big", ["--max_size=big", "300KB"]),
        ("--stages=prune,squash", ["squash", "quantize"]),
        ("--steps=quantize:5+5", ["--steps", "rounds of train or slim"]),
        ("--bits=9", ["--bits=9", "from 2 to 8"]),
        ("--preset=fast", ["--preset=fast", "paper"]),
        ("--split=test", ["test", "val"]),
        ("--split=train", ["share pictures"]),
        ("--weights=missing.npz", ["missing.npz"]),
        ("--classes=car", ["the detector finds", "add train"]),
        ("--input_size=16x16", ["--input_size"]),
        ("--crop_size=100x100", ["--crop_size", "multiples of 16"]),
        ("stray", ["stray", "only flags"]),
    ],
)
def test_bad_flags_are_refused_before_training(run, flag, words, tmp_path):
    assert run(flag).refused(*words)
    assert not list(tmp_path.glob("out/stages/*"))


def test_bad_files_are_refused_before_training(run, squeezedet, data, tmp_path):
    fresh = ["run", f"--data={data}", f"--out={tmp_path}/out", "--model=squeezedet"]
    assert squeezedet(*fresh, f"--backbone={data}/Annotations/0001.xml").refused("0001.xml", "--backbone=none")
    assert squeezedet(*fresh, "--minutes=0").refused("--weights")
    assert squeezedet(*fresh, "--steps=train:0+4").refused("first round", "--weights")
    picture = data / "JPEGImages" / "0140.jpg"
    picture.write_bytes(picture.read_bytes()[:1500])
    assert run().refused("0140.jpg", "not a readable picture")


def test_a_short_spell_of_training_that_does_harm_is_not_kept(run, monkeypatch):
    def train(job, *_):
        harmed = replace(job.model, biases=job.model.biases | {"conv12": job.model.biases["conv12"] + 1})
        return harmed, History(job.steps, [1.0] * job.steps)

    monkeypatch.setattr("compress.training.fine_tuner.train", train)
    report = run("--stages=quantize", "--steps=quantize:30", "--max_size=40KB").json
    assert row(report, "quantize")["map"] > 80  # With the harm kept, it is under 1.


def test_it_says_its_plan_first_and_leaves_out_what_the_folder_has_done(run):
    flags = ["--minutes=0", "--stages=prune,cluster", "--second_order=false"]
    first, second = (run(*flags, f"--clusters={count}").err for count in (8, 16))
    assert re.search(r"Plan: prune .*, cluster .*, report .*\nThat is about .*ready to try.*starting", first, re.S)
    assert re.search(r"Plan: cluster [^,]*, report", second)
