import pytest
from hypothesis import given
from hypothesis import strategies as st

from compress.budget.choice import choose, missed
from compress.budget.limits import Budget
from compress.budget.search import least_to_fit, most_within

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
    assert choose(budget, unscored, lambda names: {row["name"]: row["map"] for row in ROWS}) == chosen
    assert [line.split()[0] for line in missed(budget, ROWS, chosen)] == misses


@given(st.integers(12_000, 700_000), st.floats(0.1, 0.8))
def test_a_size_is_met_and_nearly_used(most, power):
    def size_at(lambda_):
        return round(10_000 + 800_000 / (1 + (lambda_ * 1e6) ** power))

    lambda_ = least_to_fit(size_at, most, 1e-6, 1e-20, 1e22)
    assert 0.97 * most <= size_at(lambda_) <= most


def test_a_size_out_of_reach_gives_the_nearest_end():
    assert least_to_fit(lambda lambda_: 500, 100, 1, 0.01, 100) == 100
    assert least_to_fit(lambda lambda_: 50, 100, 1, 0.01, 100) == 0.01


def test_one_lucky_score_does_not_decide():
    assert most_within({1: 0.0, 4: 2.0}, 1) == pytest.approx(2)
    assert most_within({1: 0.1, 2: 3.0, 4: 0.5, 8: 6.0}, 1) < 2
    assert most_within({1: 5.0, 2: 6.0}, 1) == 1
