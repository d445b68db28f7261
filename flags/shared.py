"""Flags that several commands take."""

from dataclasses import dataclass
from pathlib import Path

from flags import values
from flags.parsing import flag


@dataclass(frozen=True)
class JsonFlags:
    json: bool = flag(False, bool, "Print one JSON document on standard output, and nothing else there.")


@dataclass(frozen=True)
class DataFlags(JsonFlags):
    data: Path | None = flag(
        None, values.path, "Labelled pictures in any usual format: a folder, a zip, a data.yaml or a COCO file."
    )
    split: str | None = flag(None, str, "What to score: a split's name, or a file of image ids. By default val.")
    classes: tuple[str, ...] = flag((), values.names, "The classes to keep. By default all; for KITTI its three.")
    unlabelled: str | None = flag(
        None,
        values.one_of("background", "skip"),
        "What a picture with no labels is: background, or one to skip. Needed only when over a tenth have none.",
    )
