"""`detect` and `report`, as `import compress` offers them."""

import copy
import html
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from compress.data.dataset import Dataset
from compress.data.pictures import read_picture
from compress.errors import InputError
from compress.lite.interface import DEFAULT_THRESHOLD, Hints, threshold_of
from compress.lite.runner import LiteDetector, latency_threads
from compress.reports import summary
from compress.reports.class_mapping import check_classes
from compress.reports.comparison import ComparisonFolder, check_models, compared
from compress.reports.pages import pages_of
from compress.reports.references import chosen_at, exported, models_at
from compress.reports.rows import ModelFile
from compress.reports.tables import Row
from compress.reports.training_pictures import unseen_pictures

AnyModel = Any  # a .tflite file's bytes; the path of one, of weights or of a run folder; or a model in memory
AnyPicture = str | Path | Image.Image | np.ndarray


class Report(Mapping[str, Any]):
    """It reads as report.json does, prints as a table, and shows as the page in a notebook."""

    def __init__(self, document: Row, models: Sequence[ModelFile], data: Dataset | None = None) -> None:
        self._document, self._models, self._data = document, models, data

    def as_dict(self) -> Row:
        return copy.deepcopy(self._document)

    def save(self, folder: str | Path) -> None:
        """Writes the models and the report, as `compare --out` does."""
        ComparisonFolder(Path(folder).expanduser(), self._models).write(self._document, self._data)

    def __getitem__(self, key: str) -> Any:
        return self._document[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._document)

    def __len__(self) -> int:
        return len(self._document)

    def __repr__(self) -> str:
        return summary.as_lines(self._document)

    def _repr_html_(self) -> str:
        page = html.escape(pages_of(self._document)["report.html"])  # In a frame, so that its styles stay its own.
        return f'<iframe sandbox srcdoc="{page}" style="width: 100%; height: 720px; border: 0"></iframe>'


def detect(
    model: AnyModel,
    picture: AnyPicture,
    threshold: float | None = None,
    *,
    input_range: tuple[float, float] | None = None,
    class_names: Sequence[str] = (),
) -> list[Row]:
    """The `label`, `score` and `box` of each object, best first. By default the threshold is the model's own."""
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError(f"threshold={threshold}: give a number from 0 to 1.")
    file = _as_file(model, None, checked_hints(input_range, class_names))
    detector = _loaded(file.content, file.file, file.hints)
    least = next(each for each in (threshold, file.threshold, DEFAULT_THRESHOLD) if each is not None)
    return detector.listed(detector.find(_as_picture(picture), least))


def report(
    models: AnyModel | Sequence[AnyModel] | Mapping[str, AnyModel],
    data: Dataset | None = None,
    split: str = "val",
    chosen: str | None = None,
    *,
    input_range: tuple[float, float] | None = None,
    class_names: Sequence[str] = (),
    rename: Mapping[str, str] | None = None,
) -> Report:
    """Size, latency and, with `data`, accuracy. The others are set against a model named "float" or "original"."""
    files = _as_files(models, checked_hints(input_range, class_names, rename))
    if not files:
        raise InputError("report needs something to compare. Give a model, or a dict of them by name.")
    check_models(files, chosen)
    if data is None:
        return Report(compared(files, chosen, None), files)
    for file in files:
        check_classes(file, data)
    return Report(compared(files, chosen, unseen_pictures(files, data, split), files), files, data)


def checked_hints(
    input_range: Sequence[float] | None, names: Sequence[str], rename: Mapping[str, str] | None = None
) -> Hints:
    if input_range is not None and not (len(input_range) == 2 and -np.inf < input_range[0] < input_range[1] < np.inf):
        raise InputError(f"input_range={input_range}: give what pixels 0 and 255 become, such as (0, 1).")
    renames = tuple((rename or {}).items())
    return Hints((input_range[0], input_range[1]) if input_range is not None else None, tuple(names), renames)


def _as_files(models: Any, hints: Hints) -> list[ModelFile]:
    if isinstance(models, Mapping):
        if odd := [name for name in models if not isinstance(name, str) or not name or "/" in name]:
            raise InputError(f"{odd[0]!r} cannot be a model's name, which also names its file. Give text with no /.")
        return [_as_file(model, name, hints) for name, model in models.items()]
    listed = models if isinstance(models, list | tuple) else [models]
    if all(isinstance(model, str | Path) for model in listed):
        return models_at([Path(path).expanduser() for path in listed], hints)
    return [_as_file(model, f"model-{i + 1}" if listed[1:] else "model", hints) for i, model in enumerate(listed)]


def _as_file(model: AnyModel, name: str | None, hints: Hints) -> ModelFile:
    if isinstance(model, str | Path):
        file = chosen_at(Path(model).expanduser()).model(hints)
        return replace(file, name=name or file.name)
    name = name or "the model"
    if isinstance(model, bytes | bytearray):
        content = bytes(model)
        if content[4:8] != b"TFL3":
            raise InputError(f"{name}: these bytes are not a .tflite file. Give what `export` returns, or a path.")
    else:
        content = exported(model)
    return ModelFile(name, name, content, hints=hints, threshold=threshold_of(content, name))


@lru_cache(maxsize=1)
def _loaded(file: bytes, name: str, hints: Hints) -> LiteDetector:
    """Kept, so that a loop over pictures loads its model once."""
    return LiteDetector(file, name, latency_threads(), hints)


def _as_picture(picture: AnyPicture) -> Image.Image:
    if isinstance(picture, str | Path):
        return read_picture(Path(picture).expanduser())
    if isinstance(picture, Image.Image):
        return ImageOps.exif_transpose(picture).convert("RGB")
    pixels = np.asarray(picture)
    if pixels.dtype != np.uint8 or not pixels.size or pixels.shape[2:] not in ((), (3,), (4,)) or pixels.ndim < 2:
        raise InputError(f"The picture is {pixels.dtype} {list(pixels.shape)}. Give uint8 RGB, as [height, width, 3].")
    return Image.fromarray(pixels).convert("RGB")
