"""Loading, saving and scoring, as `import compress` offers them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from compress.data.dataset import Dataset
from compress.data.formats import open_dataset
from compress.data.splits import select, with_splits
from compress.lite.inspection import figures_of
from compress.lite.runner import LiteDetector
from compress.metrics.scoring import score_models
from compress.models import weights
from compress.models.detector import Detector
from compress.models.imported import any_weights


def load_data(folder: str | Path, classes: Sequence[str] = ()) -> Dataset:
    """A KITTI, VOC, COCO or YOLO data set, with seeded splits if it has none."""
    return with_splits(open_dataset(Path(folder).expanduser(), classes))


def load_weights(path: str | Path, **about: Any) -> Detector:
    """`about` is for other projects' files: `input_size`, `padding`, `classes` and `anchors`."""
    return any_weights(Path(path).expanduser(), **about)


def save_weights(detector: Detector, path: str | Path) -> None:
    """Writes NAME.npz and NAME.json."""
    weights.save_weights(detector, Path(path).expanduser())


def evaluate(file: bytes, data: Dataset, split: str = "val") -> dict[str, Any]:
    """A .tflite file's sizes and accuracy, under the keys of a report's row."""
    return figures_of(file) | score_models([LiteDetector(file)], data, select(data, split))[0]
