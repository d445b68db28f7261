"""A report's tables as text cells, shared by the terminal, the Markdown and the page."""

from collections.abc import Callable, Collection, Sequence
from typing import Any

Row = dict[str, Any]
Table = list[list[str]]  # the first line is the heading
BASELINES = {"float": "the float model", "original": "the original"}  # by row, with what a sentence calls it
ACCURACIES = {"map": "mAP", "top1": "top-1", "agreement": "agreement"}  # by key, the most telling first


def accuracy_key(row: Row) -> str:
    """What a scored row is judged by."""
    return next(key for key in ACCURACIES if row.get(key) is not None)


def kb(count: float) -> str:
    return f"{count / 1000:,.1f} KB"


def named(rows: Sequence[Row], name: str | None) -> Row | None:
    return next((row for row in rows if row["name"] == name), None)


def baseline_among(names: Collection[str]) -> str | None:
    """The name of the model that the others are set against."""
    return next((name for name in BASELINES if name in names), None)


def baseline_of(rows: Sequence[Row]) -> Row | None:
    return named(rows, baseline_among([row["name"] for row in rows]))


def smaller_by(row: Row, baseline: Row, key: str) -> float:
    """A ratio compares like with like: download with download, or disk with disk."""
    return baseline[key] / row[key]


def models_table(rows: Sequence[Row]) -> Table:
    if baseline := baseline_of(rows):
        rows = [row | {"smaller_by": smaller_by(row, baseline, "download_bytes")} for row in rows]
    columns: list[tuple[str, str, Callable[[Any], str]]] = [
        ("model", "name", str),
        ("download", "download_bytes", kb),
        ("smaller by", "smaller_by", "{:.1f}×".format),
        ("mAP", "map", "{:.2f}".format),
        ("top-1", "top1", "{:.1f}%".format),
        ("agreement", "agreement", "{:.1f}%".format),
        ("on disk", "bytes", kb),
        ("mAP, 40 points", "map_40", "{:.2f}".format),
        ("mAP, 11 points", "map_11", "{:.2f}".format),
        ("COCO AP", "map_coco", "{:.2f}".format),
        ("latency", "latency_ms", "{:.1f} ms".format),
        ("parameters", "parameters", "{:,}".format),
        ("zeros", "sparsity", "{:.0%}".format),
        ("levels", "levels", str),
    ]
    columns = [column for column in columns if any(row.get(column[1]) is not None for row in rows)]
    body = [["-" if row.get(key) is None else show(row[key]) for _, key, show in columns] for row in rows]
    return [[title for title, _, _ in columns], *body]


def interval(difference: Row) -> str:
    return "{low:+.2f} to {high:+.2f}".format(**difference)


def differences_table(rows: Sequence[Row]) -> Table:
    """Each model's mAP less the baseline's. Empty if there is nothing to set against it."""
    body = [[row["name"], f"{gap['value']:+.2f}", interval(gap)] for row in rows if (gap := row.get("map_difference"))]
    baseline = baseline_among([row["name"] for row in rows])
    return [["model", f"mAP less {baseline}", "95% interval"], *body] if body else []


def most_different_table(row: Row) -> Table:
    """The pictures where a drop-in is furthest from its original, and what each says of them."""
    sides = [side for side in ("original", "model") if side in row["differences"][0]]
    body = [[each["picture"], *(_answers(each[side]) for side in sides)] for each in row["differences"]]
    return [["picture", "original", row["name"]][: 1 + len(sides)], *body]


def difference_caption(example: Row, name: str) -> str:
    if "model" not in example:
        return example["picture"]
    return f"{example['picture']}. original: {_answers(example['original'])}. {name}: {_answers(example['model'])}."


def _answers(answers: Sequence[Row]) -> str:
    return ", ".join(f"{each['class']} {each['score']:.2f}" for each in answers) or "nothing"


def ap_cells(row: Row) -> dict[str, float]:
    """AP by class, and for KITTI by difficulty too."""
    cells: dict[str, float] = {}
    for name, ap in row.get("ap", {}).items():
        cells |= {f"{name} {level}": value for level, value in ap.items()} if isinstance(ap, dict) else {name: ap}
    return cells


def ap_table(rows: Sequence[Row]) -> Table:
    cells = [ap_cells(row) for row in rows]
    body = [[name, *(f"{each[name]:.2f}" for each in cells)] for name in cells[0]]
    return [["AP", *(row["name"] for row in rows)], *body]


def layers_table(row: Row) -> Table:
    return [
        ["layer", "out × height × width × in", "on disk", "deflated alone", "zeros", "levels"],
        *(
            [
                layer["name"],
                " × ".join(map(str, layer["shape"])),
                kb(layer["bytes"]),
                kb(layer["download_bytes"]),
                f"{layer['zeros'] / layer['weights']:.0%}",
                str(layer["levels"] or "-"),
            ]
            for layer in row["layers"]
        ),
    ]


def as_text(table: Table) -> str:
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    return "\n".join(
        "  ".join([line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:], strict=True)]).rstrip()
        for line in table
    )
