"""Timing a Python process from start to end."""

import resource
import subprocess
import sys
import time
from typing import NamedTuple


class Timing(NamedTuple):
    clock: float
    processor: float
    lines: list[tuple[float, str]]  # of standard error, each with the time at which it came


def timed(*arguments: object) -> Timing:
    """Stops the benchmark if the process fails. A missed budget is no failure."""

    def processor() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    start, used, command = time.perf_counter(), processor(), [sys.executable, *map(str, arguments)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        lines = [(time.perf_counter() - start, line.strip()) for line in process.stderr or ()]
    if process.returncode > 1 or any(line.startswith("Traceback") for _, line in lines):
        sys.exit("\n".join(line for _, line in lines))
    return Timing(time.perf_counter() - start, processor() - used, lines)
