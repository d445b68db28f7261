"""A report's rows. Every figure is measured on the .tflite file itself."""

import platform
import re
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path

from compress.data.dataset import Dataset, Sample
from compress.lite.inspection import figures_of, layers_of
from compress.lite.interface import NO_HINTS, Hints
from compress.lite.runner import LiteDetector, latencies_ms, latency_threads
from compress.metrics.kitti import scarce_classes
from compress.reports.tables import Row
from compress.system.names import printable
from compress.system.progress import bar, doing


@dataclass(frozen=True)
class ModelFile:
    name: str
    file: str  # as the report shows it
    content: bytes
    layer_names: tuple[str, ...] = ()
    hints: Hints = NO_HINTS
    threshold: float | None = None  # the tuned one
    threshold_from: Row | None = None  # the `split` and the number of `images` that it was tuned on
    path: Path | None = None  # where it was read from

    def detector(self, threads: int = 1) -> LiteDetector:
        return LiteDetector(self.content, self.file, threads, self.hints)


@cache
def machine() -> str:
    """What the latencies were measured on."""
    info = Path("/proc/cpuinfo")
    named = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return f"{named[1] if named else platform.processor()} ({platform.machine()})".strip()


def measured(models: Sequence[ModelFile], rounds: int = 15) -> list[Row]:
    """Rows with everything but accuracy."""
    rows = []
    with doing("timing"):
        latencies = latencies_ms([model.content for model in models], latency_threads(), rounds)
    for model, latency in zip(bar("weighing", models), latencies, strict=True):
        layers = layers_of(model.content)
        names = model.layer_names if len(model.layer_names) == len(layers) else map(str, range(1, len(layers) + 1))
        rows.append(
            {"name": model.name, "file": model.file, "latency_ms": round(latency, 2)}
            | figures_of(model.content)
            | {"layers": [{"name": name} | asdict(layer) for name, layer in zip(names, layers, strict=True)]}
        )
    return rows


def data_name(data: Dataset) -> str:
    return printable(data.name)


def data_summary(data: Dataset, split: str, samples: Sequence[Sample]) -> Row:
    about: Row = {"name": data_name(data), "split": printable(Path(split).name)}
    about |= {"images": len(samples), "metric": data.metric}
    scarce = scarce_classes(samples, data.classes) if data.metric == "kitti_ap11" else []
    return about | ({"scarce_classes": scarce} if scarce else {})
