"""The pages as a browser lays them out."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

from pipelines.cli import main
from tests.report.dots import CLASSES

PHONE, DESKTOP = 360, 1280
CHROMIUM = shutil.which("chromium")
FLAGS = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update --disable-sync"  # noqa: E501
pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on PATH")

# Frames, because headless Chromium has no window as narrow as a phone.
PROBE = """<script>onload = () => document.body.textContent = JSON.stringify(Object.fromEntries(
  [...document.querySelectorAll("iframe")].map(frame => {
    const page = frame.contentDocument, all = selector => [...page.querySelectorAll(selector)];
    all("details").forEach(each => each.open = true);
    return [frame.name, {
      overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
      text: page.body.textContent,
      tags: all("*").map(each => each.localName),
      addresses: all("[src], [href]").map(each => (each.src || each.href).slice(0, 5)),
      css: all("style").map(each => each.textContent).join(),
      pictures: all("img").map(each => [each.naturalWidth, each.width]),
      headings: all("h4").map(each => each.getBoundingClientRect().top),
    }];
  })))</script>"""


@pytest.fixture(scope="module")
def seen(written, dots, tmp_path_factory):
    folder = tmp_path_factory.mktemp("browser")
    (model := folder / f"{dots.chosen}.tflite").write_bytes(dots.models[0].content)
    assert main(["robustness", str(model), f"--data={dots.data.root}", f"--out={folder}", "--strengths=1,3"]) == 0
    frames = [
        f'<iframe name="{path.stem} {width}" width="{width}" srcdoc="{html.escape(path.read_text())}"></iframe>'
        for path in (written / "report.html", folder / "robustness.html")
        for width in (PHONE, DESKTOP)
    ]
    (probe := folder / "probe.html").write_text(f'<meta charset="utf-8">{PROBE}{"".join(frames)}')
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [
        CHROMIUM,
        *FLAGS.split(),
        *as_root,
        f"--user-data-dir={folder / 'profile'}",
        "--dump-dom",
        probe.as_uri(),
    ]
    page = subprocess.run(command, capture_output=True, text=True, check=True, timeout=120).stdout
    return json.loads(html.unescape(re.search("<body>(.*)</body>", page, re.DOTALL)[1]))


@pytest.fixture(params=[f"{name} {width}" for name in ("report", "robustness") for width in (PHONE, DESKTOP)])
def page(seen, request):
    return seen[request.param]


def test_the_page_does_not_scroll_sideways(page):
    assert page["overflow"] == 0


def test_every_picture_shows_with_no_network(page):
    assert set(page["addresses"]) == {"data:"}
    assert "url(" not in page["css"] and "@import" not in page["css"]
    assert len(page["pictures"]) >= 10
    assert all(decoded and shown >= min(decoded, 140) for decoded, shown in page["pictures"])


def test_markup_in_names_stays_text(page, dots):
    assert not {"script", "b", "i", "iframe"} & set(page["tags"])
    assert dots.chosen in page["text"] and "<b>dim&lt" in page["text"]


def test_markup_in_classes_stays_text(seen):
    assert all(name in seen[f"report {PHONE}"]["text"] for name in CLASSES)


def test_the_two_models_are_side_by_side_on_a_desktop_and_stacked_on_a_phone(seen):
    wide, narrow = (seen[f"report {width}"]["headings"] for width in (DESKTOP, PHONE))
    assert wide[0] == wide[1] and narrow[0] < narrow[1]
