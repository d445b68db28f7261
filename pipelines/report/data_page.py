"""What `inspect` found, for the terminal and as a page."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from compress.data.dataset import IGNORED, Sample
from compress.data.pictures import read_picture
from compress.data.splits import shuffled
from compress.data.summary import FORMAT_NAMES
from compress.errors import InputError
from compress.media.drawing import as_jpeg, draw_boxes
from compress.reports.tables import Row, Table, as_text
from compress.system.names import printable
from pipelines.report.writing import render

_FINDINGS = {"faults": "Faults that stop a run", "mended": "Mended or settled on reading", "concerns": "Worth a look"}
_SHOWN, _SHOWN_SIDE, _MOST_POINTS = 12, 720, 3000


def as_plain_text(document: Row, page: Path) -> str:
    parts = ["\n".join(_summary(document)), as_text(_classes_table(document))]
    for title, lines in _findings(document).items():
        parts.append("\n  ".join([f"{title}:", *(" ".join(line.splitlines()) for line in lines)]))
    return "\n\n".join([*parts, f"The page is {printable(page)}"])


def as_html(document: Row, boxes: np.ndarray, samples: Sequence[Sample], classes: Sequence[str]) -> str:
    """`boxes` [n, 2] are the objects' sizes in input pixels."""
    return render(
        "inspect.html",
        document=document,
        summary=_summary(document),
        findings=_findings(document),
        classes=_classes_table(document),
        charts=_charts(document, boxes),
        pictures=_pictures(samples, classes),
    )


def _findings(document: Row) -> dict[str, list[str]]:
    return {title: document[key] for key, title in _FINDINGS.items() if document[key]}


def _summary(document: Row) -> list[str]:
    counts, sizes = np.array(document["objects_per_picture"]), document["picture_sizes"]
    objects = int(counts @ np.arange(len(counts)))
    lines = [f"{document['images']:,} pictures and {objects:,} objects, {FORMAT_NAMES[document['format']]}."]
    if splits := document["splits"]:
        lines.append(f"Splits: {', '.join(f'{name} {count:,}' for name, count in splits.items())}.")
    if sizes:
        commonest = ", ".join(f"{size} ({count:,})" for size, count in list(sizes.items())[:3])
        lines.append(f"Picture sizes: {commonest}" + (f" and {len(sizes) - 3:,} more." if len(sizes) > 3 else "."))
        lines.append(
            f"Objects in a picture: {objects / document['images']:.1f} on average, {len(counts) - 1:,} at most. "
            f"Pictures with none: {counts[0]:,}."
        )
    if fitted := document["fitted"]:
        shapes = [f"{width:g}x{height:g}" for width, height in (fitted["input_size"], *fitted["anchors"])]
        lines.append(f"Input size {shapes[0]}, with the anchors {', '.join(shapes[1:])}.")
        lines.append(f"An object's mean IoU with its best anchor is {fitted['mean_iou']:.2f}.")
    return lines if _findings(document) else [*lines, "Nothing wrong was found."]


def _classes_table(document: Row) -> Table:
    rows = document["classes"]
    keys = ["objects", *["difficult"] * any(row["difficult"] for row in rows.values()), "pictures"]
    table = [["class", *keys, *(f"in {split}" for split in next(iter(rows.values()), {"splits": {}})["splits"])]]
    for name, row in rows.items():
        counts = [*(row[key] for key in keys), *row["splits"].values()]
        table.append([name if row["kept"] else f"{name} (not learnt)", *map("{:,}".format, counts)])
    return table


def _charts(document: Row, boxes: np.ndarray) -> dict[str, str]:
    """SVG by caption."""
    from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter  # Slow, and not needed to refuse bad input.

    from compress.reports.charts import BLUE, ORANGE, as_svg, new_axes

    if not (fitted := document["fitted"]):
        return {}
    crowding, counts = new_axes("objects in a picture", "pictures"), document["objects_per_picture"]
    crowding.stairs(counts, np.arange(len(counts) + 1) - 0.5, fill=True, color=BLUE)
    for axis in (crowding.xaxis, crowding.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True))

    shapes = new_axes("width (input pixels)", "height (input pixels)")
    some = np.random.default_rng(0).permutation(boxes)[:_MOST_POINTS]
    shapes.loglog(*some.T, ".", color=BLUE, alpha=0.3, markeredgewidth=0, label="objects")
    shapes.plot(*np.transpose(fitted["anchors"]), "X", color=ORANGE, markersize=10, mec="white", label="anchors")
    shapes.legend(fontsize=9, frameon=False)
    for axis in (shapes.xaxis, shapes.yaxis):
        axis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(NullFormatter())
    return {
        "Objects per picture.": as_svg(crowding),
        f"The sizes of {len(some):,} of the {len(boxes):,} objects to learn from, and the anchors.": as_svg(shapes),
    }


def _pictures(samples: Sequence[Sample], classes: Sequence[str]) -> dict[str, bytes]:
    """JPEG by id: pictures that each show a further class, and then any."""
    mixed, unseen, telling = shuffled(samples), set(classes), []
    for sample in mixed:
        if new := unseen.intersection(label.name for label in sample.labels):
            telling.append(sample)
            unseen -= new
    index, drawn = {name: i for i, name in enumerate(classes)}, {}
    for sample in list(dict.fromkeys([*telling, *mixed[:_SHOWN]]))[:_SHOWN]:
        try:
            picture = read_picture(sample.path)
        except InputError:  # Possible only with --decode=false.
            continue
        kinds = [IGNORED if label.difficult else index.get(label.name, IGNORED) for label in sample.labels]
        boxed = draw_boxes(picture, sample.boxes(), [label.name for label in sample.labels], kinds)
        drawn[sample.id] = as_jpeg(boxed, _SHOWN_SIDE)
    return drawn
