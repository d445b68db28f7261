"""The report's charts, as SVG."""

import io
import warnings
from itertools import cycle

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from compress.reports.tables import ACCURACIES, Row, accuracy_key

matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "text.parse_math": False, "font.size": 11})
BLUE, ORANGE, GREY = "#1f6feb", "#d9480f", "#6e7781"
_LEAST_MAP_SPAN = 4  # Points. On a narrower axis, noise would look like a cliff.


def new_axes(x_label: str, y_label: str, size: tuple[float, float] = (5.4, 3.4)) -> Axes:
    axes = Figure(size, layout="constrained").add_subplot(xlabel=x_label, ylabel=y_label)
    axes.grid(color="#e5e7eb")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    return axes


def kilobyte_axis(axes: Axes) -> None:
    axes.set_xscale("log")
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}"))
    axes.xaxis.set_minor_formatter(NullFormatter())


def as_svg(axes: Axes) -> str:
    text = io.StringIO()
    with warnings.catch_warnings(action="ignore"):  # Glyphs missing here are drawn by the browser's fonts.
        axes.figure.figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None})
    return text.getvalue()


def size_chart(report: Row) -> str:
    """Download size against accuracy, or against latency for models that were not scored."""
    key = accuracy_key(report["models"][0]) if report["data"] else "latency_ms"
    axes = new_axes("download (KB)", f"{ACCURACIES[key]} (%)" if report["data"] else "latency (ms)")
    if curve := report.get("curve"):
        sizes, drops = np.transpose(sorted((point["download_bytes"] / 1000, point["drop"]) for point in curve))
        label = (
            f"other roundings: {report['models'][0]['name']} {ACCURACIES[key]} less their drop on the tuning pictures"
        )
        axes.plot(sizes, report["models"][0][key] - drops, ".:", color=GREY, label=label)
        axes.legend(loc="lower right", fontsize=9, frameon=False)
    for i, row in enumerate(sorted(report["models"], key=lambda row: row["download_bytes"])):
        point, chosen = (row["download_bytes"] / 1000, row[key]), row["name"] == report["chosen"]
        axes.plot(
            *point,
            "*" if chosen else "o",
            color=ORANGE if chosen else BLUE,
            markersize=15 if chosen else 7,
            zorder=2 + chosen,
        )
        axes.annotate(row["name"], point, (0, -17 if i % 2 else 10), textcoords="offset points", ha="center")
    kilobyte_axis(axes)
    axes.margins(0.12, 0.2)
    low, high = axes.get_ylim()
    if report["data"] and (short := _LEAST_MAP_SPAN - (high - low)) > 0:
        axes.set_ylim(low - short / 2, high + short / 2)
    return as_svg(axes)


def robustness_chart(document: Row, kind: str, unit: str) -> str:
    """Each model's mAP as one kind of change grows."""
    axes, lines = new_axes(unit, "mAP (%)", (4.6, 3.0)), []
    for row, marker in zip(document["models"], cycle("os^Dv"), strict=False):
        changes = [change for change in row["changes"] if change["kind"] == kind]
        strengths = [0, *(change["strength"] for change in changes)]
        lines += axes.plot(strengths, [row["map"], *(change["map"] for change in changes)], marker=marker, markersize=5)
        axes.set_xticks(strengths, ["as is", *(f"{change['amount']:g}" for change in changes)])
    axes.set_ylim(0, 1.08 * axes.dataLim.y1 or 1)
    axes.legend(lines, [row["name"] for row in document["models"]], fontsize=9, frameon=False)
    return as_svg(axes)


def training_charts(report: Row) -> list[str]:
    """Loss, and mAP on the tuning pictures, with the stages end to end."""
    stages = {name: stage for name, stage in report.get("training", {}).items() if stage["loss"]}
    charts, metric = [], (report.get("data") or {}).get("metric", "map")
    score = ACCURACIES.get(metric, "mAP")
    for key, title in (("loss", "loss"), ("map", f"{score} on the tuning pictures (%)")) if stages else ():
        axes, start = new_axes("step", title, (4.6, 3.2)), 0
        for name, stage in stages.items():
            steps, values = np.reshape(stage[key], (-1, 2)).T
            axes.plot(start + steps, values, "o-" if key == "map" else "-", markersize=4, label=name)
            start += stage["steps"]
        axes.legend(fontsize=9, frameon=False)
        charts.append(as_svg(axes))
    return charts
