"""Runs as separate processes: killed, cut off, and spread over two workers."""

import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import numpy as np
import pytest

from compress.models.weights import load_weights, save_weights

# The command, saving a checkpoint at every step so that the test need not wait for one.
COMMAND = "import sys, compress.training.loop as t, pipelines.cli as c; t.CHECKPOINT_SECONDS = 0; sys.exit(c.main())"


@pytest.fixture
def flags(scenes, trained, tmp_path, quick_int8):
    save_weights(trained, tmp_path / "start.npz")
    return [
        "run",
        f"--data={scenes}",
        f"--weights={tmp_path}/start.npz",
        "--stages=train,prune",
        "--steps=train:40,prune:3",
        "--second_order=false",
        "--optimizer=sgd",
        "--learning_rate=0.0001",
    ]


def start_workers(flags, folders):
    with ExitStack() as sockets:
        ports = [sockets.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in folders]
    cluster = {"worker": [f"127.0.0.1:{port}" for port in ports]}
    direct = {name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")}
    return [
        subprocess.Popen(
            [sys.executable, "-c", COMMAND, *flags, f"--out={folder}"],
            env=direct | {"TF_CONFIG": json.dumps({"cluster": cluster, "task": {"type": "worker", "index": index}})},
            stderr=subprocess.PIPE,
            text=True,
        )
        for index, folder in enumerate(folders)
    ]


def test_two_workers_killed_and_resumed_get_one_workers_weights(flags, squeezedet, trained, tmp_path):
    flags.append("--bfloat16=false")  # It would round each worker's share of the gradient apart.
    folders = [tmp_path / "chief", tmp_path / "other"]
    workers = start_workers(flags, folders)
    try:
        while not list(folders[0].glob("stages/train-*/checkpoint.npz")):
            assert workers[0].poll() is None, workers[0].stderr.read()
            time.sleep(0.05)
        workers[1].kill()
        assert "resumes" in workers[0].communicate(timeout=200)[1].splitlines()[-1]

        workers = start_workers(flags, folders)
        logs = [worker.communicate(timeout=300)[1] for worker in workers]
        assert [worker.returncode for worker in workers] == [0, 0], logs
    finally:
        for worker in workers:
            worker.kill()
    assert "train: resuming" in logs[0]
    assert not folders[1].exists()

    assert squeezedet(*flags, f"--out={tmp_path}/alone").status == 0
    shared, alone = (load_weights(tmp_path / name / "weights" / "float.npz") for name in ("chief", "alone"))
    for name, kernel in alone.kernels.items():
        assert np.abs(shared.kernels[name] - kernel).max() < 1e-4 * np.abs(kernel).max()
    moved, apart = (np.abs(alone.biases["conv12"] - other.biases["conv12"]).max() for other in (trained, shared))
    assert apart < moved / 10


def test_a_run_killed_outright_resumes_to_the_same_files(flags, squeezedet, tmp_path):
    process = subprocess.Popen([sys.executable, "-c", COMMAND, *flags, f"--out={tmp_path}/killed"])
    while not list(tmp_path.glob("killed/stages/train-*/checkpoint.npz")):
        assert process.poll() is None
        time.sleep(0.05)
    process.kill()
    process.wait()
    assert "train: resuming" in squeezedet(*flags, f"--out={tmp_path}/killed").err
    assert squeezedet(*flags, f"--out={tmp_path}/whole").status == 0
    killed, whole = ((tmp_path / name / "models" / "prune.tflite").read_bytes() for name in ("killed", "whole"))
    assert killed == whole


def test_a_reader_that_stops_early_causes_no_message():
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "wb") as closed:
        done = subprocess.run([sys.executable, "-m", "pipelines", "--help"], stdout=closed, stderr=subprocess.PIPE)
    assert (done.returncode, done.stderr) == (141, b"")
