"""`squeezedet benchmark`."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from compress.errors import InputError
from compress.lite.footprint import peak_memory_bytes
from compress.lite.runner import cores, inference_times_ms, load, warmed_up
from compress.reports.references import models_at
from compress.reports.rows import ModelFile, machine
from compress.reports.tables import Row, as_text
from compress.system.progress import bar
from flags.benchmark import BenchmarkFlags
from pipelines.android.adb import connected_phone
from pipelines.android.timing import timed_on

_THREADS = (1, 2, 4)
_LOADS = 3
_MS = "{:.1f} ms".format
_COLUMNS: dict[str, tuple[str, Callable[[Any], str]]] = {
    "name": ("model", str),
    "processor": ("on", str),
    "threads": ("threads", str),
    "median_ms": ("median", _MS),
    "p90_ms": ("90th percentile", _MS),
    "p95_ms": ("95th percentile", _MS),
    "mean_ms": ("mean", _MS),
    "load_ms": ("load", _MS),
    "peak_memory_bytes": ("peak memory", lambda count: f"{count / 1e6:.1f} MB"),
    "on_gpu": ("operators on the GPU", str),
}


def main(flags: BenchmarkFlags, arguments: list[str]) -> int:
    if not arguments:
        raise InputError("benchmark needs something to time. Give .tflite files or run folders.")
    if flags.binary and not (flags.device or flags.serial):
        raise InputError(f"--binary={flags.binary} is for a phone. Add --device, or leave it out.")
    models = models_at(arguments)
    if flags.device or flags.serial:
        phone, threads = connected_phone(flags.serial), flags.threads or _THREADS
        where, settings = phone.description(), len(threads) + 1
        timed = timed_on(phone, models, threads, flags.rounds, flags.binary)
    else:
        threads = flags.threads or tuple(count for count in _THREADS if count <= cores())
        where, settings, timed = machine(), len(threads), _timed_here(models, threads, flags.rounds)
    rows = [row | {"machine": where} for row in bar("timing", timed, settings * len(models))]
    rows.sort(key=lambda row: [model.name for model in models].index(row["name"]))
    document = {"machine": where, "device": bool(flags.device or flags.serial), "results": rows}
    print(json.dumps(document, indent=1) if flags.json else _as_text(document))
    return 0


def _timed_here(models: Sequence[ModelFile], threads: Sequence[int], rounds: int) -> Iterator[Row]:
    for count in threads:
        times = inference_times_ms([warmed_up(model.content, count, model.file) for model in models], rounds)
        loads = np.median([[_load_ms(model, count) for model in models] for _ in range(_LOADS)], 0)
        for model, own, load_ms in zip(models, times.T, loads, strict=True):
            figures = {"median_ms": np.median(own), "p90_ms": np.quantile(own, 0.9), "load_ms": load_ms}
            yield (
                {"name": model.name, "file": model.file, "processor": "CPU", "threads": count}
                | {name: round(float(value), 3) for name, value in figures.items()}
                | {"peak_memory_bytes": peak_memory_bytes(model.content, count)}
            )


def _load_ms(model: ModelFile, threads: int) -> float:
    start = time.perf_counter()
    _kept = load(model.content, threads)  # Held, so that freeing it is not timed.
    return (time.perf_counter() - start) * 1000


def _as_text(document: Row) -> str:
    rows = document["results"]
    shown = {key: column for key, column in _COLUMNS.items() if any(row.get(key) is not None for row in rows)}
    body = [["-" if row.get(key) is None else show(row[key]) for key, (_, show) in shown.items()] for row in rows]
    failures = [f"{row['name']} did not run on the GPU: {row['error']}." for row in rows if "error" in row]
    where = f"Measured on {document['machine']}{'' if document['device'] else ', not on a phone'}."
    return "\n".join([as_text([[title for title, _ in shown.values()], *body]), "", where, *failures])
