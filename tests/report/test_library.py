import json
from html import unescape

import numpy as np
import pytest
from PIL import Image

from compress.errors import InputError
from compress.lite.metadata import with_threshold
from compress.reports.library import detect, report
from tests.android.samples import put, ssd

COLOUR = Image.new("RGB", (200, 100), (102, 153, 204))  # The SSD scores a tree 0.8 on this, and a car 0.4.


def test_detect_takes_any_form_of_model_and_picture_and_answers_as_the_command_does(squeezedet, tmp_path):
    file = with_threshold(ssd(), 0.6)
    model, picture = put(tmp_path / "m.tflite", file), put(tmp_path / "a.png", COLOUR)
    expected = squeezedet("detect", model, picture, "--json").json["pictures"][0]["detections"]
    assert [each["label"] for each in expected] == ["tree"]
    for given in ((file, COLOUR), (model, picture), (str(model), np.asarray(COLOUR))):
        assert detect(*given) == expected
    assert [each["label"] for each in detect(file, COLOUR, threshold=0.1)] == ["tree", "car"]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: detect(b"text", COLOUR), "not a .tflite"),
        (lambda: detect(ssd(), np.zeros((4, 4, 3))), "uint8"),
        (lambda: detect(ssd(), COLOUR, 40), "0 to 1"),
        (lambda: report({"../a": ssd()}), "name"),
        (lambda: report([]), "something to compare"),
    ],
)
def test_bad_arguments_are_named(call, cause):
    with pytest.raises(InputError, match=cause):
        call()


def test_a_report_prints_shows_and_saves_the_same_figures(dots, tmp_path):
    made = report({"float": dots.models[0].content, "small": dots.models[1].content}, dots.data, chosen="small")
    full, small = made["models"]
    assert small["map_difference"]["value"] == pytest.approx(small["map"] - full["map"]) and small["map"] < full["map"]
    assert f"{small['map']:.2f}" in str(made) and f"<td>{small['map']:.2f}</td>" in unescape(made._repr_html_())
    assert json.loads(json.dumps(made.as_dict()))["chosen"] == "small"
    made.save(tmp_path)
    assert report(tmp_path, dots.data)["models"][1]["map"] == small["map"]
