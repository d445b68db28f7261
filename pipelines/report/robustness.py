"""The `robustness` command's document, and its table, curves and page."""

import json
from collections.abc import Sequence
from pathlib import Path

from compress.data.dataset import Sample
from compress.data.pictures import read_picture
from compress.media.drawing import as_jpeg
from compress.metrics.robustness import CORRUPTIONS, Change
from compress.reports import summary
from compress.reports.detections import Pictures
from compress.reports.document import FORMAT
from compress.reports.rows import ModelFile
from compress.reports.tables import Row, Table
from compress.system.outputs import Outputs
from pipelines.report.writing import render

_SAMPLE_SIDE = 640
_PAGES, _DOCUMENT = ("robustness.md", "robustness.html"), "robustness.json"
_TABLE_TITLE = "mAP (share kept)"


def new_document(
    scored: Pictures, models: Sequence[ModelFile], changes: Sequence[Change], scores: list[list[Row]]
) -> Row:
    """`scores` holds each model's on unchanged pictures, and then under each change."""
    described = [change._asdict() | {"amount": change.amount} for change in changes]
    rows = [
        {
            "name": model.name,
            "file": model.file,
            **clean,
            "changes": [a | b for a, b in zip(described, rest, strict=True)],
        }
        for model, (clean, *rest) in zip(models, scores, strict=True)
    ]
    return {"format": FORMAT, "data": scored.summary(), "models": rows, "notes": list(scored.notes)}


def robustness_table(document: Row) -> Table:
    def cell(row: Row, changed: Row) -> str:
        return f"{changed['map']:.1f}" + (f" ({changed['map'] / row['map']:.0%})" if row["map"] else "")

    rows = document["models"]
    body = [
        [_title(Change(change["kind"], change["strength"])), *(cell(row, row["changes"][i]) for row in rows)]
        for i, change in enumerate(rows[0]["changes"])
    ]
    clean = ["unchanged", *(f"{row['map']:.1f}" for row in rows)]
    return [[_TABLE_TITLE, *(row["name"] for row in rows)], clean, *body]


def sample_pictures(sample: Sample, changes: Sequence[Change]) -> dict[str, tuple[str, bytes]]:
    """For each kind, a caption and a JPEG of the picture at the middle one of its strengths."""
    picture, shown = read_picture(sample.path), {}
    for kind in dict.fromkeys(change.kind for change in changes):
        strengths = [change for change in changes if change.kind == kind]
        change = strengths[len(strengths) // 2]
        shown[kind] = f"{sample.id}, {_title(change)}", as_jpeg(change.apply(picture), _SAMPLE_SIDE)
    return shown


def checked_folder(folder: Path, kinds: Sequence[str]) -> Outputs:
    """Refuses now if a file of the user's is in the way. Those that we wrote without a manifest are taken as ours."""
    outputs = Outputs(folder)
    if outputs.adopt_marked({_DOCUMENT: f'{{\n "format": {FORMAT},\n "data": {{\n  "name": '}):
        curves = {_curve_file(kind): ">as is</text>" for kind in CORRUPTIONS}
        outputs.adopt_marked(dict.fromkeys(_PAGES, _TABLE_TITLE) | curves)
    outputs.check([*_PAGES, _DOCUMENT, *map(_curve_file, kinds)])
    return outputs


def write_document(document: Row, outputs: Outputs, pictures: dict[str, tuple[str, bytes]]) -> None:
    from compress.reports import charts  # Matplotlib takes half a second, which the table alone need not pay.

    kinds = dict.fromkeys(change["kind"] for change in document["models"][0]["changes"])
    curves = {kind: charts.robustness_chart(document, kind, CORRUPTIONS[kind].unit) for kind in kinds}
    shown = {
        "method": summary.scoring(document["data"]) + document["notes"],
        "lines": robustness_table(document),
        "curves": curves,
    }
    for kind in CORRUPTIONS.keys() - kinds:  # From other flags.
        outputs.remove(_curve_file(kind))
    for kind, curve in curves.items():
        outputs.write(_curve_file(kind), curve)
    for name in _PAGES:
        outputs.write(name, render(name, pictures=pictures, **shown))
    outputs.write(_DOCUMENT, json.dumps(document, indent=1) + "\n")


def _curve_file(kind: str) -> str:
    return f"robustness-{kind}.svg"


def _title(change: Change) -> str:
    return f"{change.kind} {change.amount:g} px" if change.kind == "blur" else f"{change.kind} ×{change.amount:g}"
