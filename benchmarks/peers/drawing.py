"""The peers' chart and table."""

from collections.abc import Sequence
from typing import NamedTuple

from pipelines.report.charts import GREY, ORANGE, as_svg, kilobyte_axis, new_axes
from pipelines.report.tables import kb

_MOST_DROP = 12  # Points. Models further below the float one are in the table alone.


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
    axes.axhspan(points[0].map - 1, points[0].map, color=GREY, alpha=0.15, lw=0, label="within 1 mAP of float")
    shown = [point for point in points if point.map > points[0].map - _MOST_DROP]
    for peer, marker in zip(dict.fromkeys(point.peer for point in shown), "osD^vP", strict=False):
        own = [point for point in shown if point.peer == peer]
        style = {"marker": "*", "color": ORANGE, "markersize": 15} if peer == "squeezedet" else {"marker": marker}
        label, fill = (peer, "full") if own[0].bytes else (f"{peer} (no phone runs it)", "none")
        sizes, maps = [point.download_bytes / 1000 for point in own], [point.map for point in own]
        axes.plot(sizes, maps, ls="", label=label, fillstyle=fill, **style)
    kilobyte_axis(axes)
    axes.legend(loc="lower right", fontsize=9, frameon=False)
    return as_svg(axes)


def table(points: Sequence[Point]) -> str:
    rows = [
        [p.peer, p.setting, kb(p.download_bytes), f"{p.map:.1f}"]
        + ([kb(p.bytes), f"{p.latency_ms:.0f} ms"] if p.bytes else ["", ""])
        for p in points
    ]
    top = [["tool", "setting", "download", "mAP", "on disk", "latency"], ["---", "---", *["--:"] * 4]]
    return "".join(f"| {' | '.join(row)} |\n" for row in (*top, *rows))
