"""The peers' chart and table."""

from collections.abc import Sequence
from itertools import cycle
from typing import NamedTuple

from compress.reports.charts import BLUE, GREY, ORANGE, as_svg, kilobyte_axis, new_axes
from compress.reports.tables import kb

_MOST_DROP = 12  # Points. Models further below the float one are in the table alone.
_MARKERS = "Xso^vD"


class Point(NamedTuple):
    peer: str
    setting: str
    map: float
    download_bytes: int
    bytes: int | None = None  # None for what LiteRT cannot run
    latency_ms: float | None = None


def chart(points: Sequence[Point]) -> str:
    """The first point is the float model."""
    axes = new_axes("download (KB)", "mAP (%)", (6.4, 3.8))
    axes.axhspan(points[0].map - 1, points[0].map, color=GREY, alpha=0.15, lw=0)
    shown = [point for point in points if point.map > points[0].map - _MOST_DROP]
    for peer, marker in zip(dict.fromkeys(point.peer for point in shown), cycle(_MARKERS)):
        own = sorted((point for point in shown if point.peer == peer), key=lambda point: point.download_bytes)
        sizes, scores = [point.download_bytes / 1000 for point in own], [point.map for point in own]
        ours = {"marker": "*", "color": ORANGE, "markersize": 15}
        style = ours if peer == "squeezedet" else {"marker": marker, "color": BLUE, "markersize": 7}
        axes.plot(sizes, scores, label=peer, linewidth=0.6, fillstyle="full" if own[0].bytes else "none", **style)
    axes.legend(loc="lower right", reverse=True, frameon=False, fontsize=9)
    kilobyte_axis(axes)
    axes.margins(0.08, 0.1)
    axes.set_title("The band is within 1 mAP of float. No phone can run the hollow points.", fontsize=9, color=GREY)
    return as_svg(axes)


def table(points: Sequence[Point]) -> str:
    rows = [
        [p.peer, p.setting, kb(p.download_bytes), f"{p.map:.1f}"]
        + ([kb(p.bytes), f"{p.latency_ms:.0f} ms"] if p.bytes else ["", ""])
        for p in points
    ]
    top = [["tool", "setting", "download", "mAP", "on disk", "latency"], ["---", "---", *["--:"] * 4]]
    return "".join(f"| {' | '.join(row)} |\n" for row in (*top, *rows))
