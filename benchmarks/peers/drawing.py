"""The peers' chart and table."""

from collections.abc import Sequence
from typing import NamedTuple

from compress.reports.charts import BLUE, GREY, ORANGE, as_svg, kilobyte_axis, new_axes
from compress.reports.tables import kb

_MOST_DROP = 12  # Points. Models further below the float one are in the table alone.
_LABELLED_LEFT = ("stock converter", "nncodec")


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
    for point in shown:
        place, ours = (point.download_bytes / 1000, point.map), point.peer == "squeezedet"
        style = {"marker": "*", "color": ORANGE, "markersize": 15} if ours else {"marker": "o", "color": BLUE}
        axes.plot(*place, fillstyle="full" if point.bytes else "none", **style)
        several = sum(other.peer == point.peer for other in shown) > 1
        label = f"{point.peer}\n{point.setting.partition(',')[0]}" if several else point.peer
        shift, side = (-7, "right") if point.peer in _LABELLED_LEFT else (9, "left")
        axes.annotate(label, place, (shift, 0), textcoords="offset points", ha=side, va="center", fontsize=9)
    kilobyte_axis(axes)
    axes.margins(0.08, 0.1)
    axes.set_xlim(right=2 * points[0].download_bytes / 1000)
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
