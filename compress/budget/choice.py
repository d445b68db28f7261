"""Choosing a model by the budgets, and saying which of them it misses."""

from collections.abc import Callable, Collection, Sequence

from compress.budget.limits import Budget
from compress.reports.tables import ACCURACIES, Row, accuracy_key, kb, named

Scores = Callable[[Collection[str]], dict[str, float]]  # of the named models, on the tuning pictures


def choose(budget: Budget, rows: Sequence[Row], tune_scores: Scores) -> str:
    """The name of the model to ship. The first row is the uncompressed one.

    `rows` hold no accuracy: it comes from the tuning pictures, and only if needed.
    """
    fitting, full = list(rows), rows[0]["name"]
    latencies = [most for most in (budget.max_latency, _latency_for_speedup(budget, rows)) if most is not None]
    for key, most in (("download_bytes", budget.max_size), ("latency_ms", min(latencies, default=None))):
        if most is not None:  # Size wins a conflict.
            fitting = [row for row in fitting if row[key] <= most] or [min(fitting, key=lambda row: row[key])]
    if len(fitting) == 1 or (budget.max_size is None and budget.max_drop is None and budget.max_latency is None):
        return full if fitting[-1]["name"] == "int8" and fitting[0]["name"] == full else fitting[-1]["name"]
    names, drop = {row["name"] for row in fitting}, budget.max_drop
    scores = tune_scores(names if drop is None else {full, *names})
    if keeping := [row for row in fitting if drop is not None and scores[full] - scores[row["name"]] <= drop]:
        return min(keeping, key=lambda row: row["download_bytes"])["name"]
    return max(fitting, key=lambda row: scores[row["name"]])["name"]


def missed(budget: Budget, rows: Sequence[Row], chosen: str) -> list[str]:
    """A sentence for each budget that the chosen model's reported figures do not meet."""
    row, lines = next(row for row in rows if row["name"] == chosen), []
    if budget.max_size is not None and row["download_bytes"] > budget.max_size:
        lines.append(f"--max_size was missed: {kb(row['download_bytes'])} against {kb(budget.max_size)}.")
    if budget.max_latency is not None and row["latency_ms"] > budget.max_latency:
        lines.append(f"--max_latency was missed: {row['latency_ms']:.2f} ms against {budget.max_latency:.2f} ms.")
    if (most := _latency_for_speedup(budget, rows)) is not None and row["latency_ms"] > most:
        lines.append(
            f"--speedup was missed: {budget.speedup * most / row['latency_ms']:.2f}× against {budget.speedup:g}×."
        )
    if budget.max_drop is not None and (drop := rows[0][key := accuracy_key(row)] - row[key]) > budget.max_drop:
        unit = "mAP" if key == "map" else f"points of {ACCURACIES[key]}"
        lines.append(f"--max_drop was missed: {drop:.2f} {unit} against {budget.max_drop:.2f} {unit}.")
    return lines


def _latency_for_speedup(budget: Budget, rows: Sequence[Row]) -> float | None:
    return (named(rows, "int8") or rows[0])["latency_ms"] / budget.speedup if budget.speedup > 1 else None
