from dataclasses import replace
from html import unescape
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from compress.data.dataset import Dataset, Label, Sample
from compress.errors import InputError
from compress.reports import charts, errors, summary, tables
from compress.reports.accuracy import assess
from compress.reports.document import new_report, read_report, with_advice
from compress.reports.gallery import Gallery
from compress.reports.pages import pages_of, write_report
from compress.reports.rows import data_summary
from compress.system.outputs import Outputs
from tests.report.dots import CLASSES, dot_finder

ROWS = [
    {"name": "float", "file": "f.tflite", "bytes": 8_000_000, "download_bytes": 7_000_000, "levels": None, "map": 70.0,
     "ap": {"Car": {"easy": 90.0, "hard": 70.0}, "Cyclist": {"easy": 70.0, "hard": 50.0}}},
    {"name": "small", "file": "s.tflite", "bytes": 900_000, "download_bytes": 250_000, "levels": 64, "map": 67.0,
     "ap": {"Car": {"easy": 90.0, "hard": 68.0}, "Cyclist": {"easy": 66.0, "hard": 44.0}},
     "map_difference": {"value": -3.0, "low": -4.5, "high": 0.25}, "threshold": 0.42},
]  # fmt: skip


def texts_in(svg):
    return ["".join(each.itertext()) for each in ElementTree.fromstring(svg).iterfind(".//{*}text")]


def test_the_models_table_has_only_measured_columns_and_sets_download_against_download():
    assert tables.as_text(tables.models_table(ROWS)).splitlines() == [
        "model    download  smaller by    mAP     on disk  levels",
        "float  7,000.0 KB        1.0×  70.00  8,000.0 KB       -",
        "small    250.0 KB       28.0×  67.00    900.0 KB      64",
    ]


def test_the_ap_table_has_a_line_for_each_class_and_difficulty():
    assert tables.ap_table(ROWS)[1:] == [
        ["Car easy", "90.00", "90.00"],
        ["Car hard", "70.00", "68.00"],
        ["Cyclist easy", "70.00", "66.00"],
        ["Cyclist hard", "50.00", "44.00"],
    ]


def test_the_headline_gives_the_cost_the_worst_class_the_threshold_and_missed_budgets():
    text = " ".join(summary.headline({"models": ROWS, "chosen": "small", "missed": ["--max_drop was missed."]}))
    for fact in (
        "Ship s.tflite",
        "28.0 times",
        "8.9 times on disk",
        "-4.50 to +0.25",
        "Cyclist lost most: 5.0",
        "at least 0.42",
        "--max_drop",
    ):
        assert fact in text


def test_with_advice_the_report_says_that_in_place_of_ship_and_doubts_no_label(report):
    advised = with_advice(report, ["Train for longer."])
    assert summary.headline(advised)[0] == "Train for longer."
    for name in ("report.md", "report.html"):
        good, poor = (pages_of(each)[name] for each in (with_advice(report, []), advised))
        assert "Ship " in good and "labelling mistakes" in good
        assert "Ship " not in poor and "labelling mistakes" not in poor


def test_several_sizes_are_each_set_against_an_original(report):
    full, small = report["models"]
    sizes = [small | {"name": f"quantize-{kb}KB", "download_bytes": kb * 1000} for kb in (100, 200, 400)]
    rows = [full | {"name": "original", "download_bytes": 800_000}, *sizes]
    assert [line[2] for line in tables.models_table(rows)] == ["smaller by", "1.0×", "8.0×", "4.0×", "2.0×"]
    page = pages_of(report | {"models": rows, "chosen": "quantize-200KB"})["report.md"]
    assert "4.0 times smaller than the original" in page and "mAP less original" in page


def test_kittis_cap_on_the_ap_of_a_scarce_class_is_told():
    def street(count):
        return Sample("a", Path(), (Label("Car", (0, 0, 90, 50)),) * 41 + (Label("Cyclist", (0, 0, 9, 50)),) * count)

    data = Dataset(Path(), "kitti", "kitti_ap11", ("Car", "Cyclist"), ())
    few, enough = (" ".join(summary.scoring(data_summary(data, "val", [street(count)]))) for count in (40, 41))
    assert "too few of Cyclist " in few and "too few" not in enough


def test_precision_recall_and_f1_follow_from_the_counts(report):
    column = {line[0]: line[1] for line in errors.kinds_table(report["models"])}
    assert [column[key] for key in ("found", "precision", "recall", "F1")] == ["4", "66.7%", "80.0%", "72.7%"]


def test_a_confusion_matrix_of_many_classes_keeps_the_confused_ones():
    matrix = {f"c{i}": {f"c{i}": 100} for i in range(80)} | {"c70": {"c70": 1, "c71": 9}}
    ((heading, *lines),) = errors.confusion_tables([{"name": "float", "errors": {"confusion": matrix}}])
    assert len(lines) == 10
    assert next(line for line in lines if line[0] == "c70")[heading.index("c71")] == "9"


def test_names_stay_text_in_markdown(written, dots):
    tokens = MarkdownIt("commonmark").enable("table").parse((written / "report.md").read_text())
    inline = [child for token in tokens for child in token.children or ()]
    assert [child.type for child in inline if child.type != "text"] == ["image"]  # The chart.
    assert not any(token.type == "html_block" for token in tokens)
    assert {*CLASSES, dots.chosen, "<iframe>*unlabelled*"} <= {child.content for child in inline}


def test_names_stay_text_in_charts(report, dots):
    assert dots.chosen in texts_in(charts.size_chart(report))
    row = {"name": dots.chosen, "map": 50, "changes": [{"kind": "blur", "strength": 3, "amount": 2, "map": 30}]}
    assert dots.chosen in texts_in(charts.robustness_chart({"models": [row]}, "blur", "px"))


def test_training_charts_show_the_stages_that_trained():
    trained, skipped = {"steps": 9, "loss": [[1, 3.0], [9, 1.0]], "map": [[9, 50]]}, {"steps": 0, "loss": [], "map": []}
    loss, _ = map(texts_in, charts.training_charts({"training": {"train": trained, "slim": skipped}}))
    assert "train" in loss and "slim" not in loss


def test_models_that_find_nothing_still_get_a_report(report, dots, tmp_path):
    blind = [replace(model, content=dot_finder(400)) for model in dots.models]
    scores = assess(blind, dots.chosen, dots.scored)
    sizes = [
        {key: row[key] for key in ("name", "file", "bytes", "download_bytes", "layers")} for row in report["models"]
    ]
    rows = [a | b for a, b in zip(sizes, scores, strict=True)]
    write_report(new_report(report["data"], rows, dots.chosen), Outputs(tmp_path), gallery=Gallery(dots.scored.samples))
    assert [row["errors"]["counts"]["missed"] for row in read_report(tmp_path)["models"]] == [5, 5]
    assert f"plain: {CLASSES[0]}, not seen" in unescape((tmp_path / "report.html").read_text())


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        '{"format": 2, "models": []}',
        '{"format": 1, "models": [{}]}',
        '{"format": 1, "models": [{"name": "a", "file": "a", "layers": 3}]}',
    ],
)
def test_a_damaged_report_is_refused(tmp_path, text):
    (tmp_path / "report.json").write_text(text)
    with pytest.raises(InputError, match="not a report"):
        read_report(tmp_path)
