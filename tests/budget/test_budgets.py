from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from compress.budget.choice import choose, missed
from compress.budget.limits import Budget
from compress.budget.search import Span, least_to_fit, most_within
from compress.budget.sizing import Sizer

ROWS = [
    {"name": name, "download_bytes": size, "latency_ms": latency, "map": score}
    for name, size, latency, score in [
        ("float", 8000, 40, 80),
        ("int8", 2000, 12, 79.5),
        ("slim", 900, 7, 79.2),
        ("quantize", 300, 8, 77),
    ]
]


@pytest.mark.parametrize(
    ("budgets", "chosen", "misses"),
    [
        ({}, "quantize", []),
        ({"max_size": 2500}, "int8", []),
        ({"max_latency": 10}, "slim", []),
        ({"max_drop": 1}, "slim", []),
        ({"speedup": 1.4}, "quantize", []),
        ({"speedup": 1.6}, "slim", []),
        ({"speedup": 1.4, "max_size": 2500}, "slim", []),
        ({"speedup": 2}, "slim", ["--speedup"]),
        ({"max_size": 100}, "quantize", ["--max_size"]),
        ({"max_size": 500, "max_drop": 1}, "quantize", ["--max_drop"]),
        ({"max_size": 500, "max_latency": 7.5}, "quantize", ["--max_latency"]),
    ],
)
def test_choosing(budgets, chosen, misses):
    budget = Budget(**budgets)
    unscored = [{key: value for key, value in row.items() if key != "map"} for row in ROWS]
    maps = {row["name"]: row["map"] for row in ROWS}
    assert choose(budget, unscored, lambda names: {name: maps[name] for name in names}) == chosen
    assert [line.split()[0] for line in missed(budget, ROWS, chosen)] == misses


def test_the_float_model_is_not_scored_to_choose_by_size():
    scored = {}
    choose(Budget(max_size=1000), ROWS, lambda names: scored.update(dict.fromkeys(names, 1.0)) or scored)
    assert scored.keys() == {"slim", "quantize"}


def test_the_less_compressed_model_wins_a_tie():
    assert choose(Budget(max_size=1000), ROWS, lambda names: dict.fromkeys(names, 100.0)) == "slim"


@pytest.mark.parametrize("ratio", [0.9, 1.05])
def test_a_safe_setting_fits_however_far_the_quick_size_is_from_the_real_one(ratio):
    noise = np.random.default_rng(0).bytes(100_000)
    evaluator = SimpleNamespace(file=lambda count: noise[:count], size=lambda count: ratio * count)
    setting = Sizer(evaluator).safely(lambda each: int(50_000 * each**-0.2), 30_000, Span(1, 0.1, 1e4))
    assert 0.975 * 30_000 < evaluator.size(50_000 * setting**-0.2) <= 30_000


@given(st.integers(12_000, 700_000), st.floats(0.1, 0.8))
def test_a_size_is_met_and_nearly_used(most, power):
    def size_at(lambda_):
        return round(10_000 + 800_000 / (1 + (lambda_ * 1e6) ** power))

    lambda_ = least_to_fit(size_at, most, Span(1e-6, 1e-20, 1e22))
    assert 0.97 * most <= size_at(lambda_) <= most


def test_a_size_out_of_reach_gives_the_nearest_end():
    assert least_to_fit(lambda lambda_: 500, 100, Span(1, 0.01, 100)) == 100
    assert least_to_fit(lambda lambda_: 50, 100, Span(1, 0.01, 100)) == 0.01


@pytest.mark.parametrize("start", [1e-5, 0.3, 1, 400])
def test_a_drop_is_found_from_anywhere(start):
    found = most_within(lambda s: s**0.7, lambda s: 50 * s**0.7, 1.0, 3.0, Span(start, 1e-6, 1e3))
    assert found == pytest.approx(1)


def test_a_drop_out_of_reach_gives_the_nearest_end():
    assert most_within(lambda s: 5 + s, lambda s: 5 + s, 1.0, 3.0, Span(1, 0.01, 100)) == 0.01
    assert most_within(lambda s: 0.0, lambda s: s, 1.0, 3.0, Span(1, 0.01, 100)) == 100


def test_noise_as_large_as_the_allowed_drop_seldom_leads_past_it():
    rng = np.random.default_rng(0)

    def noisy(setting):
        return setting + rng.normal(0, 0.7 * setting**0.5)

    found = np.array([most_within(noisy, lambda s: s, 0.7, 2.7, Span(0.5, 1e-3, 1e3)) for _ in range(300)])
    assert np.mean(found > 1) < 0.03 and np.median(found) > 0.45


def test_a_score_that_holds_and_then_falls_is_followed_to_its_edge():
    measured = {1: 0.1, 3: -0.2, 9: 27.0}
    assert 1.5 < most_within(lambda s: measured[round(s)], lambda s: s, 0.7, 2.7, Span(9, 1, 9)) < 3.5
