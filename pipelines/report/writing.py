"""A report on disk: report.json, report.md and report.html."""

import base64
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from compress.errors import InputError
from compress.lite.runner import latency_threads
from compress.system.files import read_text, write
from pipelines.report import errors, summary, tables
from pipelines.report.rows import machine
from pipelines.report.tables import Row

FORMAT = 1
FILES = ("report.json", "report.md", "report.html", "chart.svg")


def new_report(data: Row | None, rows: Sequence[Row], chosen: str | None) -> Row:
    about = {"machine": machine(), "threads": latency_threads()}
    return {"format": FORMAT, "data": data, "chosen": chosen, **about, "models": list(rows)}


def read_report(folder: Path) -> Row:
    path = folder / "report.json"
    if not path.exists():
        raise InputError(f"{folder}: no report.json in it. Give a finished run folder, or a .tflite file.")
    try:
        report = json.loads(read_text(path))
        if report["format"] == FORMAT and all(row["name"] and row["file"] for row in report["models"]):
            return report
    except (ValueError, KeyError, TypeError, RecursionError):
        pass
    raise InputError(f"{path}: not a report in format {FORMAT}. Repeat the run to write it again.")


def write_report(report: Row, folder: Path, **page_only: Any) -> None:
    """`page_only` is what the page shows that the JSON does not hold, such as pictures."""
    from pipelines.report import charts  # Matplotlib takes half a second, which commands that only read need not pay.

    chart = charts.size_chart(report)
    shown = {"report": report, "examined": errors.examined(report["models"]), "chart": chart, **page_only}
    shown |= {"summary": summary, "tables": tables, "charts": charts, "errors": errors}
    write(folder / "chart.svg", chart)
    for name in ("report.md", "report.html"):
        write(folder / name, render(name, **shown))
    write(folder / "report.json", json.dumps(report, indent=1) + "\n")  # Last: it marks the report as whole.


def render(template: str, **shown: Any) -> str:
    """One of pipelines/templates. HTML is escaped by default, and Markdown with the `md` filter."""
    import jinja2

    pages = jinja2.Environment(
        loader=jinja2.PackageLoader("pipelines"),
        autoescape=jinja2.select_autoescape(),
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    pages.filters["md"] = lambda text: re.sub(r"([\\`*_\[\]<>|&~$#!])", r"\\\1", " ".join(str(text).splitlines()))
    pages.filters["data_uri"] = _data_uri
    return pages.get_template(template).render(shown)


def _data_uri(content: str | bytes) -> str:
    """SVG text or JPEG bytes, for an <img>."""
    kind, content = ("svg+xml", content.encode()) if isinstance(content, str) else ("jpeg", content)
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"
