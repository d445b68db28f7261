"""report.json: making its top level, and reading a stored one back."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from compress.errors import InputError
from compress.lite.runner import latency_threads
from compress.reports.rows import machine
from compress.reports.tables import Row
from compress.system.files import read_text

FORMAT = 1
_Text = Annotated[str, msgspec.Meta(min_length=1)]
_Count = Annotated[int, msgspec.Meta(ge=0)]


class _Layer(msgspec.Struct):
    name: str


class _Difference(msgspec.Struct):
    value: float
    low: float
    high: float


class _Source(msgspec.Struct):
    split: str
    images: _Count


class _Row(msgspec.Struct):
    name: _Text
    file: _Text
    bytes: _Count | None = None
    download_bytes: _Count | None = None
    latency_ms: float | None = None
    map: float | None = None
    ap: dict[str, float | dict[str, float]] = {}
    map_difference: _Difference | None = None
    threshold: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    threshold_from: _Source | None = None
    layers: list[_Layer] = []


class _Data(msgspec.Struct):
    name: str
    split: str
    images: _Count


class _Report(msgspec.Struct):
    """The keys that commands read back. The others pass unchecked."""

    format: Literal[1]
    models: list[_Row]
    data: _Data | None = None
    chosen: str | None = None
    missed: list[str] = []
    advice: list[str] = []
    more_minutes: int | None = None
    notes: list[str] = []


def new_report(data: Row | None, rows: Sequence[Row], chosen: str | None) -> Row:
    about = {"machine": machine(), "threads": latency_threads()}
    return {"format": FORMAT, "data": data, "chosen": chosen, **about, "models": list(rows)}


def with_advice(report: Row, advice: Sequence[str]) -> Row:
    """The report of a model that is not fit to ship, if there is advice. Such a model casts no doubt on labels."""
    rows = [
        row | {"unlabelled": row["unlabelled"] | {"reliable": False, "examples": []}}
        if advice and "unlabelled" in row
        else row
        for row in report["models"]
    ]
    return report | {"models": rows, "advice": list(advice)}


def read_report(folder: Path) -> Row:
    path = folder / "report.json"
    if not path.exists():
        raise InputError(f"{folder}: no report.json in it. Give a finished run folder, or a .tflite file.")
    try:
        report = json.loads(read_text(path))
        msgspec.convert(report, _Report)
    except (ValueError, RecursionError) as error:
        fix = "Repeat the run to write it again"
        raise InputError(f"{path}: not a report in format {FORMAT} ({error}). {fix}.") from None
    return report
