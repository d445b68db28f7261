"""Flags of `squeezedet benchmark`."""

from dataclasses import dataclass
from pathlib import Path

from flags import values
from flags.parsing import flag
from flags.shared import JsonFlags


def _counts(text: str) -> tuple[int, ...]:
    return tuple(int(values.whole(1, 256)(part)) for part in values.names(text))


@dataclass(frozen=True)
class BenchmarkFlags(JsonFlags):
    threads: tuple[int, ...] = flag((), _counts, "Thread counts. By default 1,2,4, as far as there are cores.")
    rounds: int = flag(30, values.whole(1, 1_000_000), "Timed inferences for each model and thread count.")
    device: bool = flag(False, bool, "Run on a phone through adb, on its CPU and its GPU.")
    serial: str | None = flag(None, str, "Which phone, as `adb devices` lists it. Implies --device.")
    binary: Path | None = flag(
        None, values.path, "Google's benchmark_model, to push to the phone. By default the one in its /data/local/tmp."
    )
