"""A report as files: report.json, report.md, report.html and chart.svg."""

import base64
import json
import re
from collections.abc import Sequence
from typing import Any

from compress.errors import InputError
from compress.reports import errors, summary, tables
from compress.reports.document import read_report
from compress.reports.tables import Row
from compress.system.outputs import Outputs
from compress.system.progress import doing

FILES = ("report.json", "report.md", "report.html", "chart.svg")
_MARKS = {"report.md": "# Size against accuracy", "report.html": "Size against accuracy", "chart.svg": "download (KB)"}


def write_report(report: Row, outputs: Outputs, **page_only: Any) -> None:
    """`page_only` is what the page shows that the JSON does not hold, such as pictures."""
    outputs.check(FILES)
    with doing("writing the report"):
        pages = pages_of(report, **page_only)
    for name, text in pages.items():
        outputs.write(name, text)
    outputs.write("report.json", json.dumps(report, indent=1) + "\n")  # Last: it marks the report as whole.


def adopt_report(outputs: Outputs) -> None:
    """Takes as ours a report from before there were manifests, with its pages and the models that it measured."""
    try:
        report = read_report(outputs.folder)
    except InputError:
        return
    if {"machine", "threads"} <= report.keys():
        sizes = {row["file"]: row.get("bytes") for row in report["models"]}
        files = {f"models/{path.name}": path for path in outputs.folder.glob("models/*.tflite") if path.is_file()}
        outputs.adopt(
            ["report.json", *(name for name, path in files.items() if path.stat().st_size == sizes.get(name))]
        )
        outputs.adopt_marked(_MARKS)


def pages_of(report: Row, **page_only: Any) -> dict[str, str]:
    """The text of each file but report.json."""
    from compress.reports import charts  # Matplotlib takes half a second, which commands that only read need not pay.

    chart = charts.size_chart(report)
    shown = {"report": report, "examined": errors.examined(report["models"]), "chart": chart, **page_only}
    shown |= {"summary": summary, "tables": tables, "charts": charts, "errors": errors}
    return {"chart.svg": chart} | {name: rendered(name, shown) for name in ("report.md", "report.html")}


def rendered(template: str, shown: dict[str, Any], packages: Sequence[str] = ()) -> str:
    """A template of ours or of `packages`. HTML is escaped by default, and Markdown with the `md` filter."""
    import jinja2

    pages = jinja2.Environment(
        loader=jinja2.ChoiceLoader([jinja2.PackageLoader(package) for package in (*packages, "compress.reports")]),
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
