"""A report's rows. Every figure is measured on the .tflite file itself."""

import platform
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from compress.data.boxes import Detections
from compress.data.dataset import Dataset, Sample
from compress.lite.inspection import figures_of, layers_of
from compress.lite.runner import LiteDetector, latencies_ms, latency_threads
from compress.metrics.kitti import scarce_classes
from compress.metrics.scoring import detections, score
from compress.system.progress import bar

Row = dict[str, Any]


@dataclass(frozen=True)
class ModelFile:
    name: str
    file: str  # as the report shows it
    content: bytes
    layer_names: tuple[str, ...] = ()


def machine() -> str:
    """What the latencies were measured on."""
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{named[1] if named else platform.processor()} ({platform.machine()})".strip()


def measured(models: Sequence[ModelFile], rounds: int = 15) -> list[Row]:
    """Rows with everything but accuracy."""
    rows = []
    latencies = latencies_ms([model.content for model in models], latency_threads(), rounds)
    for model, latency in zip(models, latencies, strict=True):
        layers = layers_of(model.content)
        names = model.layer_names or [str(i + 1) for i in range(len(layers))]
        rows.append(
            {"name": model.name, "file": model.file, "latency_ms": round(latency, 2)}
            | figures_of(model.content)
            | {"layers": [{"name": name} | asdict(layer) for name, layer in zip(names, layers, strict=True)]}
        )
    return rows


def found_by(models: Sequence[ModelFile], data: Dataset, samples: Sequence[Sample]) -> list[list[Detections]]:
    detectors = [LiteDetector(model.content, model.file) for model in models]
    return detections(detectors, data, samples, lambda pictures: bar("scoring", pictures, len(samples)))


def accuracies(models: Sequence[ModelFile], data: Dataset, samples: Sequence[Sample]) -> list[Row]:
    return [score(data, samples, found) for found in found_by(models, data, samples)]


def data_summary(data: Dataset, split: str, samples: Sequence[Sample]) -> Row:
    about = {"name": data.root.resolve().name, "split": Path(split).name, "images": len(samples), "metric": data.metric}
    scarce = scarce_classes(samples, data.classes) if data.metric == "kitti_ap11" else []
    return about | ({"scarce_classes": scarce} if scarce else {})
