"""A drop-in beside ai-edge-quantizer's files: python -m benchmarks.dropin RUN DATA OUT LOW HIGH

RUN is a finished run on another tool's float model, and DATA its data. LOW and HIGH are the model's input range.
"""

import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.peers.environments import in_own_environment
from compress.lite.interface import Hints, input_and_labels
from compress.models.outside import original_at
from compress.reports.agreement import comparisons
from compress.reports.rows import measured
from compress.reports.tables import kb
from compress.stages.outside import outside_plan
from compress.stages.runner import calibration_of
from compress.stages.settings import Settings
from compress.tasks.outside.task import drop_in_of

CALIBRATION_PICTURES = 200


def main(run: Path, data: Path, out: Path, input_range: tuple[float, float]) -> None:
    original, theirs = original_at(run / "models" / "original.tflite", Hints(input_range)), out / "files"
    theirs.mkdir(parents=True, exist_ok=True)
    plan = outside_plan(original, data, Settings.of({"minutes": 0}, has_weights=True))
    picture, _ = input_and_labels(original.content, original.file, original.hints)
    np.save(out / "inputs.npy", list(map(picture.tensor, calibration_of(plan).pictures(CALIBRATION_PICTURES))))
    in_own_environment(out, "edge_dropin", original.file, out / "inputs.npy", theirs)
    paths = [*sorted(theirs.glob("*.tflite")), run / "models" / "quantize.tflite"]
    files = [replace(original, name=path.stem, content=path.read_bytes()) for path in paths]
    found = comparisons(drop_in_of(plan.start.model), files, plan.scored)
    for row, each in zip(measured(files), found, strict=True):
        print(f"| {row['name']} | {kb(row['download_bytes'])} | {each.agreement:.1f} | {row['latency_ms']:.2f} ms |")


if __name__ == "__main__":
    run, data, out, low, high = sys.argv[1:]
    main(Path(run), Path(data), Path(out), (float(low), float(high)))
