"""Scoring a file for the report while the stages work, in a process that gets only the time that they leave idle."""

import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from pipelines.report.detections import PART, Pictures
from pipelines.report.rows import Model


@contextmanager
def scoring_meanwhile(pictures: Pictures, model: Model) -> Iterator[None]:
    """Fills as much of the pictures' cache as there is time for. The report does the rest, and meets any error anew."""
    if len(pictures.samples) <= PART or not hasattr(os, "SCHED_IDLE"):
        yield
        return
    # Not a thread: one that is starved while it holds the GIL would stop the stages too.
    command, paths = [sys.executable, "-P", "-m", __name__], {"PYTHONPATH": os.pathsep.join(sys.path)}
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.DEVNULL, env=os.environ | paths) as helper:
        assert helper.stdin
        try:
            pickle.dump((pictures, model), helper.stdin)
            helper.stdin.flush()
            yield
        finally:
            helper.kill()


def _help() -> None:
    pictures, model = pickle.load(sys.stdin.buffer)

    def end_with_the_run() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(0)

    threading.Thread(target=end_with_the_run, daemon=True).start()
    os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    pictures.found_by([model])


if __name__ == "__main__":
    _help()
