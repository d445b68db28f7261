"""Timing models on a phone with Google's benchmark_model, of which there are two with different output."""

import re
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from compress.errors import InputError
from compress.reports.rows import ModelFile
from pipelines.android.adb import Phone, last_line

_SCRATCH = "/data/local/tmp"
_INSTALLED = f"{_SCRATCH}/benchmark_model"
_NUMBER = r"(\d+\.?\d*(?:e[+-]?\d+)?)"
# For each figure, the ways that it is printed, and what turns each into our unit.
_FIGURES: dict[str, dict[str, float]] = {
    "median_ms": {r"\bmedian=#": 1e-3},
    "p95_ms": {r"\bp95=#": 1e-3},
    "mean_ms": {r"timings in us:.*Inference \(avg\): #": 1e-3, r"Inference \(avg\): +# ms": 1},
    "load_ms": {r"timings in us: Init: #": 1e-3, r"Model initialization: +# ms": 1},
    "peak_memory_bytes": {r"via periodic monitoring: #": 2**20, r"Peak memory: +# MB": 2**20},
}
_ON_THE_GPU = {"completely executed": "all", "partially executed": "part", "not be executed": "none"}


def timed_on(
    phone: Phone, models: Sequence[ModelFile], threads: Sequence[int], rounds: int, binary: Path | None
) -> Iterator[dict[str, Any]]:
    """A row for each model on the CPU at each thread count, and then on the GPU. The phone is left as it was."""
    if binary and not binary.is_file():
        raise InputError(f"--binary={binary}: no such file. Give Google's benchmark_model, built for Android.")
    if not binary and phone.shell("ls", _INSTALLED).strip() != _INSTALLED:
        raise InputError(
            f"{phone.serial}: no {_INSTALLED} on the device. Download Google's prebuilt "
            "android_aarch64_benchmark_model (docs/android.md has the address), and give it with --binary=FILE."
        )
    folder = f"{_SCRATCH}/squeezedet-{uuid.uuid4().hex[:8]}"
    program = f"{folder}/benchmark_model" if binary else _INSTALLED
    phone.shell("mkdir", folder)
    try:
        if binary:
            phone.push(binary, program)
            phone.shell("chmod", "755", program)
        with tempfile.TemporaryDirectory() as here:
            for i, model in enumerate(models):
                (copy := Path(here, f"{i}.tflite")).write_bytes(model.content)
                phone.push(copy, f"{folder}/{copy.name}")
        # Models take turns within each setting, so that they share the phone's warming up.
        for gpu, count in [*((False, count) for count in threads), (True, max(threads))]:
            for i, model in enumerate(models):
                settings = {"graph": f"{folder}/{i}.tflite", "num_threads": count, "num_runs": rounds, "use_gpu": gpu}
                words = [f"--{name}={str(value).lower()}" for name, value in settings.items()]
                output = phone.shell(program, *words, "--report_peak_memory_footprint=true")
                row = {"name": model.name, "file": model.file, "processor": "GPU" if gpu else "CPU", "threads": count}
                yield row | _outcome(output, gpu, model)
    finally:
        phone.shell("rm", "-rf", folder)


def _outcome(output: str, gpu: bool, model: ModelFile) -> dict[str, Any]:
    figures = {name: _figure(output, forms) for name, forms in _FIGURES.items()}
    if figures["mean_ms"] is None:
        errors = [line for line in output.splitlines() if line.startswith("ERROR")]
        cause = last_line(errors[0] if errors else output)
        if gpu:  # Many phones have no GPU that the delegate can use. Their CPU figures still stand.
            return dict.fromkeys(figures) | {"error": cause}
        raise InputError(
            f"{model.file}: benchmark_model gave no timings ({cause}). "
            "Check that the binary is executable and built for the phone's processor, and that the phone is connected."
        )
    if figures["peak_memory_bytes"]:
        figures["peak_memory_bytes"] = round(figures["peak_memory_bytes"])
    shares = (share for words, share in _ON_THE_GPU.items() if re.search(rf"GPU delegate.*{words}", output))
    return figures | ({"on_gpu": next(shares, "unknown")} if gpu else {})


def _figure(output: str, forms: dict[str, float]) -> float | None:
    for pattern, unit in forms.items():
        if found := re.findall(pattern.replace("#", _NUMBER), output):
            return round(float(found[-1]) * unit, 3)  # The last: the warm-up prints the same lines first.
    return None
