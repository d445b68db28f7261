import os
import shutil
from pathlib import Path

import numpy as np
import pytest

from compress.lite.builder import Builder
from compress.lite.footprint import peak_memory_bytes
from compress.lite.runner import inference_times_ms
from compress.reports.rows import machine
from tests.android.samples import no_detector, put, ssd

STAND_INS = Path(__file__).resolve().parents[1] / "android" / "stand_ins"
BINARY = f"--binary={STAND_INS / 'benchmark_model'}"
PROPERTIES = "[ro.product.manufacturer]: [Acme]\n[ro.product.model]: [One]\n[ro.build.version.release]: [15]\n"


@pytest.fixture
def models(tmp_path):
    return [put(tmp_path / "ssd.tflite", ssd()), put(tmp_path / "it's $a; b.tflite", no_detector())]


@pytest.fixture
def phone(tmp_path, monkeypatch):
    folder = tmp_path / "phone"
    (folder / "tmp").mkdir(parents=True)
    put(folder / "devices", "A1\tdevice\n")
    put(folder / "bin" / "getprop", f"#!/bin/sh\necho '{PROPERTIES}'").chmod(0o755)
    monkeypatch.setenv("PHONE", str(folder))
    monkeypatch.setenv("PATH", str(STAND_INS), prepend=os.pathsep)
    monkeypatch.delenv("ANDROID_SERIAL", raising=False)
    return folder


def test_here_every_model_gets_a_labelled_row_for_each_thread_count(squeezedet, models):
    rows = squeezedet("benchmark", *models, "--threads=1,2", "--rounds=3", "--json").json["results"]
    assert [(row["name"], row["threads"]) for row in rows] == [(m.stem, count) for m in models for count in (1, 2)]
    assert all(row["median_ms"] <= row["p90_ms"] and row["load_ms"] and row["machine"] == machine() for row in rows)


def test_models_take_turns():
    calls = []

    class Noting:
        def invoke(self):
            calls.append(self)

    a, b = Noting(), Noting()
    assert inference_times_ms([a, b], 3).shape == (3, 2)
    assert calls == [a, b, a, b, a, b]


@pytest.mark.skipif(not Path("/proc/self/status").exists(), reason="peak memory is read from Linux's /proc")
def test_peak_memory_is_the_models_own():
    b = Builder()
    column = b.tensor((3000, 1))
    file = b.finish(column, {"table": column + np.ones((1, 3000))})  # 36 MB of output
    assert 36e6 < peak_memory_bytes(file, 1) < 50e6


@pytest.mark.parametrize(("binary", "on_gpu"), [("tflite", "part"), ("litert", "unknown")])
def test_both_binaries_are_read_and_the_phone_is_left_clean(squeezedet, models, phone, monkeypatch, binary, on_gpu):
    monkeypatch.setenv("BENCHMARK", binary)
    rows = squeezedet("benchmark", *models, "--device", BINARY, "--threads=1,4", "--json").json["results"]
    assert [(row["name"], row["processor"], row.get("on_gpu"), row["median_ms"]) for row in rows] == [
        (model.stem, processor, share, model.stat().st_size // threads / 1000)
        for model in models
        for processor, share, threads in (("CPU", None, 1), ("CPU", None, 4), ("GPU", on_gpu, 4))
    ]
    same = {"mean_ms": 1200, "p95_ms": 1300, "load_ms": 5.22, "peak_memory_bytes": 40.5 * 2**20}
    assert all(row.items() >= (same | {"machine": "Acme One (Android 15)"}).items() for row in rows)
    assert not list((phone / "tmp").iterdir())


def test_an_older_binary_on_the_phone_gives_its_mean_and_no_median(squeezedet, models, phone, monkeypatch):
    monkeypatch.setenv("BENCHMARK", "no_percentiles")
    shutil.copy(STAND_INS / "benchmark_model", phone / "tmp")
    out = squeezedet("benchmark", models[0], "--device", "--threads=1").out
    assert "1200.0 ms" in out and "median" not in out and "Measured on Acme One" in out


def test_a_gpu_that_fails_leaves_the_cpus_figures(squeezedet, models, phone, monkeypatch):
    monkeypatch.setenv("BENCHMARK", "no_gpu")
    done = squeezedet("benchmark", models[0], "--device", BINARY, "--threads=1")
    assert done.status == 0 and "1200.0 ms" in done.out
    assert "ssd did not run on the GPU: ERROR: Failed to apply GPU delegate." in done.out


@pytest.mark.parametrize(
    ("devices", "flags", "words"),
    [
        ("", [BINARY], ["no device", "USB debugging"]),
        ("A1\tdevice\nemulator-5554\tdevice\n", [BINARY], ["several", "A1, emulator-5554", "--serial"]),
        ("A1\tunauthorized\n", [BINARY], ["A1", "unauthorised", "allow USB debugging"]),
        ("A1\toffline\n", [BINARY], ["offline"]),
        ("A1\tno permissions (missing udev rules?)\n", [BINARY], ["udev"]),
        ("A1\tdevice\n", [BINARY, "--serial=B2"], ["B2", "no such device"]),
        ("A1\tdevice\n", [], ["no /data/local/tmp/benchmark_model", "--binary"]),
        ("A1\tdevice\n", ["--binary=gone"], ["gone", "no such file"]),
    ],
)
def test_what_is_wrong_with_the_phone_is_said(squeezedet, models, phone, devices, flags, words):
    put(phone / "devices", devices)
    assert squeezedet("benchmark", models[0], "--device", *flags).refused(*words)


def test_a_serial_picks_among_several(squeezedet, models, phone):
    put(phone / "devices", "A1\tunauthorized\nB2\tdevice\n")
    assert squeezedet("benchmark", models[0], "--serial=B2", BINARY, "--threads=1").status == 0
    assert (phone / "serial").read_text() == "B2\n"


def test_a_binary_that_does_not_run_is_reported_and_removed(squeezedet, models, phone, tmp_path):
    binary = put(tmp_path / "wrong", "#!/bin/sh\necho 'not executable: 64-bit ELF file' >&2\nexit 126")
    assert squeezedet("benchmark", models[0], "--device", f"--binary={binary}").refused("64-bit ELF", "processor")
    assert not list((phone / "tmp").iterdir())


def test_bad_arguments_are_named(squeezedet, models, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("ANDROID_HOME", raising=False)
    assert squeezedet("benchmark", models[0], "--device").refused("adb is not on the PATH")
    assert squeezedet("benchmark", models[0], BINARY).refused("--device")
    assert squeezedet("benchmark", models[0], "--threads=0").refused("--threads")
    assert squeezedet("benchmark").refused("something to time")
