import pytest

from compress.stages.advice import advised as with_advice
from compress.stages.advice import advised_drop_in
from compress.stages.settings import Settings
from compress.training.store import Course

LEVEL, CLIMBING = [(100, 40.0), (600, 66.0), (1000, 70.0)], [(100, 6.0), (600, 32.0), (1000, 48.0)]


def advised(full, small, curve, max_drop=None):
    report = {"chosen": "quantize", "models": [{"name": "float", "map": full}, {"name": "quantize", "map": small}]}
    settings = Settings.of({"minutes": 5, "max_drop": max_drop}, has_weights=False)
    return " ".join(with_advice(report, curve and Course(1000, 195.0, [], curve), settings).get("advice", []))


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


@pytest.mark.parametrize("curve", [LEVEL, CLIMBING, None])
def test_a_fair_model_that_compression_has_cost_over_a_tenth_is_not_shipped(curve):
    assert "only 69.3 mAP" in advised(80.9, 69.3, curve)
    assert "Uncompressed it scores 80.9. Allow a larger" in advised(80.9, 69.3, curve)


def test_a_drop_that_was_allowed_needs_none():
    assert advised(80.9, 69.3, LEVEL, max_drop=12) == ""


@pytest.mark.parametrize(
    ("original", "small", "max_drop", "said"),
    [
        ({}, {"agreement": 52.5}, None, "only 52.5%"),
        ({}, {"agreement": 52.5}, 50, None),
        ({}, {"agreement": 87.0}, None, None),
        ({"map": 60.0}, {"map": 50.0, "agreement": 87.0}, 2, "is 50.0, and the original's 60.0"),
        ({"top1": 70.0}, {"top1": 68.0, "agreement": 75.0}, None, None),
    ],
)
def test_a_drop_in_that_has_lost_much_is_not_shipped(original, small, max_drop, said):
    rows = [{"name": "original", "map": None, "agreement": 100.0} | original, {"name": "quantize", "map": None} | small]
    report = advised_drop_in({"chosen": "quantize", "models": rows}, Settings.of({"max_drop": max_drop}, True))
    assert said in report["advice"][0] if said else "advice" not in report
