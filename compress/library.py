"""Loading, saving, exporting and scoring, as `import compress` offers them."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from compress.data.dataset import Dataset
from compress.data.formats import open_dataset
from compress.data.splits import with_splits
from compress.graph.model import Model
from compress.lite.inspection import figures_of
from compress.metrics.scoring import score
from compress.models import weights
from compress.models.converted import kind_of
from compress.models.imported import any_weights
from compress.models.outside import original_at, outside_model
from compress.reports.library import checked_hints
from compress.reports.references import exported
from compress.reports.rows import ModelFile
from compress.reports.training_pictures import unseen_pictures


def load_data(folder: str | Path, classes: Sequence[str] = (), unlabelled: str | None = None) -> Dataset:
    """A data set in any format that we read, with drawn splits if it has none."""
    return with_splits(open_dataset(Path(folder).expanduser(), classes, unlabelled))


def load_weights(path: str | Path, input_range: tuple[float, float] | None = None, **about: Any) -> Model:
    """`input_range` and `about` say what others' files cannot: `input_size`, `padding`, `classes`, `anchors`."""
    if kind_of(path := Path(path).expanduser()):
        return outside_model(original_at(path, checked_hints(input_range, ()), about.get("input_size")))
    return any_weights(path, **about)


def save_weights(detector: Model, path: str | Path) -> None:
    """Writes NAME.npz and NAME.json."""
    weights.save_weights(detector, Path(path).expanduser())


def export(detector: Model, with_postprocess: bool = True) -> bytes:
    """The bytes of its .tflite file. This machine remembers which pictures the file was trained on."""
    return exported(detector, with_postprocess)


def evaluate(file: bytes, data: Dataset, split: str = "val") -> dict[str, Any]:
    """A .tflite file's sizes and accuracy, under the keys of a report's row."""
    model = ModelFile("model", "the model", file)
    pictures = unseen_pictures([model], data, split)
    return figures_of(file) | score(data, pictures.samples, pictures.found_by([model])[0])
