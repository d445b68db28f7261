import shutil
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import numpy as np
import pytest

from compress.data.formats import open_dataset
from compress.data.mosaic import Mosaics
from compress.errors import InputError
from compress.system.framework import tf
from compress.training import loop as training
from compress.training import workers
from compress.training.loop import Job, train
from compress.training.optimizers import Adam, Soap, flattened
from compress.training.recipe import Recipe


def test_it_learns_the_scenes(narrow, trained, map_of):
    assert map_of(narrow) < 5
    assert map_of(trained) > 70


def test_a_resumed_job_ends_with_the_weights_of_an_unbroken_one(narrow, mosaics, tmp_path, monkeypatch):
    job, checkpoint = Job(narrow, Recipe(warmup=3), 12), tmp_path / "checkpoint.npz"
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", 0)
    seen = []

    def stop_once(history, _):
        seen.append(len(history.losses))
        if len(seen) == 6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(job, mosaics, checkpoint, stop_once)
    resumed = train(job, mosaics, checkpoint, stop_once)[0]
    assert seen == [*range(1, 7), *range(6, 13)]
    assert resumed.digest == train(job, mosaics)[0].digest

    checkpoint.write_bytes(checkpoint.read_bytes()[:5000])
    with pytest.raises(InputError, match=r"checkpoint\.npz.*Delete it"):
        train(job, mosaics, checkpoint)


def test_a_layers_multiplier_scales_its_steps(narrow, mosaics):
    jobs = (Job(narrow, Recipe("adam"), 1, multipliers=each) for each in ({"conv1": 0.25}, {}))
    slow, plain = (train(job, mosaics)[0] for job in jobs)
    moved = [each.kernels["conv1"] - narrow.kernels["conv1"] for each in (slow, plain)]
    assert np.abs(moved[0]).sum() == pytest.approx(0.25 * np.abs(moved[1]).sum(), rel=0.01) != 0
    assert np.array_equal(slow.kernels["conv12"], plain.kernels["conv12"])


@pytest.mark.skipif(workers.fast_arithmetic() == "float32", reason="this CPU has no bfloat16")
def test_bfloat16_steps_nearly_as_float32_does(narrow, mosaics):
    rough, exact = (train(Job(narrow, Recipe("sgd", 1.0), 1, bfloat16=on), mosaics)[0] for on in (True, False))
    start, rough, exact = (np.concatenate(list(each.kernels.values()), None) for each in (narrow, rough, exact))
    assert rough.dtype == np.float32
    assert 0 < np.linalg.norm(rough - exact) < 0.3 * np.linalg.norm(exact - start)


def test_seconds_become_steps_that_repeat_the_job(narrow, mosaics):
    job = Job(narrow, Recipe("sgd", 0.001, warmup=3, loss="paper", anchors_per_object=1, frozen=1), seconds=0.01)
    timed, history = train(job, mosaics)
    assert train(replace(job, steps=history.steps), mosaics)[0].digest == timed.digest != narrow.digest
    assert np.array_equal(timed.kernels["conv1"], narrow.kernels["conv1"])


def test_steps_that_are_settled_late_repeat_the_job_too(narrow, mosaics, monkeypatch):
    ticks = count(step=0.5)
    monkeypatch.setattr(training, "time", SimpleNamespace(monotonic=lambda: next(ticks)))
    job, settled = Job(narrow, Recipe("sgd", 0.001, warmup=3, hold=0.5), seconds=25), []
    timed, history = train(job, mosaics, callback=lambda history, _: settled.append(history.steps))
    assert settled.count(None) == 22
    assert history.seconds == pytest.approx(25, abs=1)
    assert train(replace(job, steps=history.steps), mosaics)[0].digest == timed.digest


def test_layers_that_come_trained_wait_for_a_new_head(narrow, mosaics):
    model, _ = train(Job(narrow, Recipe("adam").for_new_head(), 1, multipliers={"conv1": 1.0}), mosaics)
    assert np.array_equal(model.kernels["conv1"], narrow.kernels["conv1"])
    assert not np.array_equal(model.kernels["conv12"], narrow.kernels["conv12"])


def test_their_rate_rises_and_then_fades():
    recipe = Recipe(thaw=200, fade=400)
    assert [recipe.trained_share(step) for step in (0, 100, 200, 400, 1600)] == [0, 0.25, 1, 1, 0.5]


def test_dropout_is_seeded(narrow, mosaics):
    first, again, none = (
        train(Job(narrow, Recipe("sgd", 0.1, dropout=share), 2), mosaics)[0] for share in (0.5, 0.5, 0)
    )
    assert first.digest == again.digest != none.digest


def test_it_stops_at_the_first_nan(narrow, mosaics):
    with pytest.raises(InputError, match=r"diverged at step \d:.*Lower --learning_rate"):
        train(Job(narrow, Recipe("adam", 1e6, warmup=2), 50), mosaics)


def test_a_picture_that_breaks_during_training_is_named(narrow, scenes, tmp_path):
    data = open_dataset(shutil.copytree(scenes, tmp_path / "data"))
    mosaics = Mosaics(data.samples, data.classes, narrow.input_size)

    def spoil(*_):
        for sample in data.samples:
            sample.path.write_bytes(b"")

    with pytest.raises(InputError, match="not a readable picture"):
        train(Job(narrow, Recipe("sgd", 0.001), 50), mosaics, callback=spoil)


def test_the_papers_schedule_halves():
    recipe = Recipe(rate=0.01, halve_every=10_000, warmup=2)
    assert [recipe.rate_at(step, 35_000) for step in (9_999, 10_000, 34_999)] == [0.01, 0.005, 0.00125]


def test_soap_beats_adam_where_inputs_are_correlated():
    rng = np.random.default_rng(0)
    turn = np.linalg.qr(rng.normal(size=(12, 12)))[0]
    curvature = tf.constant(turn * np.geomspace(1, 1e-2, 12) @ turn.T, tf.float32)
    start, left = rng.normal(size=(1, 1, 12, 20)).astype(np.float32), {}
    for kind in (Adam, Soap):
        rule, weights = kind([start.shape]), start
        directions = tf.function(rule.directions, autograph=False)
        for step in range(300):
            (direction,) = directions(flattened([curvature @ weights]), tf.constant(float(step)))
            weights -= 0.05 * (1 - step / 300) * direction
            if step % 20 == 0:
                rule.refresh()
        left[kind] = float(tf.reduce_sum(weights * (curvature @ weights)))
    assert left[Soap] < left[Adam] / 2
