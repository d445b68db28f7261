"""The memory that running a model takes, measured in a process of its own so that nothing else counts."""

import re
import subprocess
import sys
from pathlib import Path

from compress.lite.runner import warmed_up

_STATUS = Path("/proc/self/status")


def peak_memory_bytes(file: bytes, threads: int) -> int | None:
    """How far loading and running the file raise the peak resident memory. None where the system does not tell."""
    if not _STATUS.exists():
        return None
    command = [sys.executable, "-P", "-m", __name__, str(len(file)), str(threads)]
    return int(subprocess.run(command, input=file, capture_output=True, check=True).stdout)


def _status_bytes(field: str) -> int:
    return int(re.findall(rf"{field}:\s*(\d+) kB", _STATUS.read_text())[0]) * 1024


if __name__ == "__main__":
    import numpy.random  # noqa: F401 - NumPy loads it on first use, which would be counted

    before = _status_bytes("VmRSS")
    warmed_up(sys.stdin.buffer.read(int(sys.argv[1])), int(sys.argv[2])).invoke()
    print(_status_bytes("VmHWM") - before)
