"""The `robustness` command's document, and its table, curves and page."""

import json
from collections.abc import Sequence
from pathlib import Path

from compress.data.dataset import Sample
from compress.data.pictures import read_picture
from compress.media.drawing import as_jpeg
from compress.metrics.robustness import CORRUPTIONS, Change
from compress.reports import summary
from compress.reports.document import FORMAT
from compress.reports.rows import ModelFile
from compress.reports.tables import Row, Table
from compress.system.files import write
from pipelines.report.writing import render

_SAMPLE_SIDE = 640


def new_document(data: Row, models: Sequence[ModelFile], changes: Sequence[Change], scores: list[list[Row]]) -> Row:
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
    return {"format": FORMAT, "data": data, "models": rows}


def robustness_table(document: Row) -> Table:
    def cell(row: Row, changed: Row) -> str:
        return f"{changed['map']:.1f}" + (f" ({changed['map'] / row['map']:.0%})" if row["map"] else "")

    rows = document["models"]
    body = [
        [_title(Change(change["kind"], change["strength"])), *(cell(row, row["changes"][i]) for row in rows)]
        for i, change in enumerate(rows[0]["changes"])
    ]
    clean = ["unchanged", *(f"{row['map']:.1f}" for row in rows)]
    return [["mAP (share kept)", *(row["name"] for row in rows)], clean, *body]


def sample_pictures(sample: Sample, changes: Sequence[Change]) -> dict[str, tuple[str, bytes]]:
    """For each kind, a caption and a JPEG of the picture at the middle one of its strengths."""
    picture, shown = read_picture(sample.path), {}
    for kind in dict.fromkeys(change.kind for change in changes):
        strengths = [change for change in changes if change.kind == kind]
        change = strengths[len(strengths) // 2]
        shown[kind] = f"{sample.id}, {_title(change)}", as_jpeg(change.apply(picture), _SAMPLE_SIDE)
    return shown


def write_document(document: Row, folder: Path, pictures: dict[str, tuple[str, bytes]]) -> None:
    from compress.reports import charts  # Matplotlib takes half a second, which the table alone need not pay.

    kinds = dict.fromkeys(change["kind"] for change in document["models"][0]["changes"])
    curves = {kind: charts.robustness_chart(document, kind, CORRUPTIONS[kind].unit) for kind in kinds}
    shown = {"method": summary.scoring(document["data"]), "lines": robustness_table(document), "curves": curves}
    for kind in CORRUPTIONS.keys() - kinds:  # From other flags.
        (folder / f"robustness-{kind}.svg").unlink(missing_ok=True)
    for kind, curve in curves.items():
        write(folder / f"robustness-{kind}.svg", curve)
    for name in ("robustness.md", "robustness.html"):
        write(folder / name, render(name, pictures=pictures, **shown))
    write(folder / "robustness.json", json.dumps(document, indent=1) + "\n")


def _title(change: Change) -> str:
    return f"{change.kind} {change.amount:g} px" if change.kind == "blur" else f"{change.kind} ×{change.amount:g}"
