import pytest

from compress.stages.advice import advised as with_advice
from compress.stages.settings import Settings
from compress.training.store import Course

LEVEL, CLIMBING = [(100, 40.0), (600, 66.0), (1000, 70.0)], [(100, 6.0), (600, 32.0), (1000, 48.0)]


def advised(full, small, curve):
    report = {"chosen": "quantize", "models": [{"name": "float", "map": full}, {"name": "quantize", "map": small}]}
    return " ".join(
        with_advice(report, curve and Course(1000, 195.0, [], curve), Settings(minutes=5)).get("advice", [])
    )


@pytest.mark.parametrize("curve", [LEVEL, None])
def test_a_good_model_that_has_settled_needs_none(curve):
    assert advised(70, 69, curve) == ""


def test_a_climbing_curve_gets_the_command_that_continues():
    assert "from 32.0 to 48.0 mAP" in advised(48, 47, CLIMBING)
    assert "--minutes=15" in advised(48, 47, CLIMBING)


def test_a_poor_model_is_not_shipped_though_its_curve_is_level():
    assert "only 5.7 mAP" in advised(6, 5.7, [(100, 5.0), (1000, 6.0)])


def test_a_budget_is_blamed_when_the_float_model_is_good():
    assert "Allow a larger" in advised(70, 12, LEVEL)
    assert "--minutes" not in advised(70, 12, LEVEL)
