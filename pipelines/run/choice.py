"""Choosing a run's model by its budgets, and saying which of them it misses."""

from collections.abc import Callable, Collection, Sequence

from compress.reports.tables import Row, kb
from flags.run import RunFlags


def choose(flags: RunFlags, rows: Sequence[Row], tune_maps: Callable[[Collection[str]], dict[str, float]]) -> str:
    """The name of the model to ship. `rows` hold no accuracy: it comes from the tuning pictures, and only if needed."""
    if flags.max_size is None and flags.max_drop is None and flags.max_latency is None:
        return rows[-1]["name"] if rows[-1]["name"] != "int8" else "float"
    fitting = list(rows)
    for key, most in (("download_bytes", flags.max_size), ("latency_ms", flags.max_latency)):  # Size wins a conflict.
        if most is not None:
            fitting = [row for row in fitting if row[key] <= most] or [min(fitting, key=lambda row: row[key])]
    if len(fitting) == 1:
        return fitting[0]["name"]
    maps = tune_maps({"float", *(row["name"] for row in fitting)})
    drop = flags.max_drop
    if keeping := [row for row in fitting if drop is not None and maps["float"] - maps[row["name"]] <= drop]:
        return min(keeping, key=lambda row: row["download_bytes"])["name"]
    return max(fitting, key=lambda row: maps[row["name"]])["name"]


def missed(flags: RunFlags, rows: Sequence[Row], chosen: str) -> list[str]:
    """A sentence for each budget that the chosen model's reported figures do not meet."""
    row = next(row for row in rows if row["name"] == chosen)
    checks: list[tuple[str, float | None, float, Callable[[float], str]]] = [
        ("max_size", flags.max_size, row["download_bytes"], kb),
        ("max_latency", flags.max_latency, row["latency_ms"], "{:.1f} ms".format),
        ("max_drop", flags.max_drop, rows[0]["map"] - row["map"], "{:.2f} mAP".format),
    ]
    return [
        f"--{name} was missed: {show(value)} against {show(most)}."
        for name, most, value, show in checks
        if most is not None and value > most
    ]
