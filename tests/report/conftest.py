from types import SimpleNamespace

import pytest

from compress.data.formats import open_dataset
from compress.data.splits import select
from compress.reports.accuracy import assess
from compress.reports.detections import Pictures
from compress.reports.document import new_report
from compress.reports.gallery import Gallery
from compress.reports.pages import write_report
from compress.reports.rows import ModelFile, data_summary, measured
from compress.reports.thresholds import tuned
from compress.system.outputs import Outputs
from tests.report.dots import dot_finder, write_dots


@pytest.fixture(scope="session")
def dots(tmp_path_factory):
    """Float finds every dot. The chosen model is blind to the dim one. One dot has no label, and one the wrong one."""
    splits = {
        "train": {"t": [(0, 0, 120, 0), (1, 1, 125, 1), (2, 0, 105, None), (3, 0, 200, 0)]},
        "val": {
            "<b>dim&lt": [(0, 0, 220, 0), (2, 1, 130, 1)],
            "plain": [(0, 0, 220, 0), (2, 1, 220, 1)],
            "<iframe>*unlabelled*": [(1, 0, 255, None)],
            "confused": [(1, 0, 210, 1)],
            "empty": [],
        },
    }
    data = open_dataset(write_dots(tmp_path_factory.mktemp("dots"), splits))
    scored, tune = (Pictures(data, name, select(data, name)) for name in ("val", "train"))
    chosen = "_<i>small $x^$ & a name that is far too long for a phone"
    models = [ModelFile("float", "float.tflite", dot_finder()), ModelFile(chosen, f"{chosen}.tflite", dot_finder(190))]
    models = tuned(models, tune)
    return SimpleNamespace(data=data, scored=scored, tune=tune, models=models, chosen=chosen)


@pytest.fixture(scope="session")
def report(dots):
    scores = assess(dots.models, dots.chosen, dots.scored)
    rows = [row | each for row, each in zip(measured(dots.models, 1), scores, strict=True)]
    return new_report(data_summary(dots.data, "val", dots.scored.samples), rows, dots.chosen)


@pytest.fixture(scope="session")
def written(report, dots, tmp_path_factory):
    """The folder of a report with pictures, as a run writes it."""
    folder = tmp_path_factory.mktemp("report")
    write_report(report, Outputs(folder), gallery=Gallery(dots.scored.samples))
    return folder
