"""What the user sees while a command works. It all goes to standard error."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def say(message: str) -> None:
    tqdm.write(message, file=sys.stderr)


def bar(what: str, items: Iterable[Any] | None = None, total: int | None = None, **options: Any) -> tqdm:
    """A progress bar with the time left. In a log file it writes a line a minute."""
    pace = {} if sys.stderr.isatty() else {"mininterval": 60, "maxinterval": 120, "delay": 10}
    return tqdm(items, what, total, leave=False, file=sys.stderr, dynamic_ncols=True, smoothing=0.02, **pace, **options)
