"""Telling the user how work is going. Code calls `say`, `bar` and `doing`, and a reporter decides what is shown."""

import io
import itertools
import sys
import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, Protocol
from weakref import WeakValueDictionary

from tqdm import tqdm

from compress.system.native_logs import STDERR

# In a log, work in progress writes a line whenever nothing has been written for this long. Inverting a wide layer's
# covariance holds Python's lock, and can delay the line by as much again.
QUIET_SECONDS = 5.0
_ELAPSED_ONLY = "{desc}: {elapsed}"


class Reporter(Protocol):
    def say(self, message: str) -> None: ...

    def bar(self, what: str, items: Iterable[Any] | None, total: int | None, **options: Any) -> tqdm: ...


class Silent:
    def say(self, message: str) -> None:
        pass

    def bar(self, what: str, items: Iterable[Any] | None, total: int | None, **options: Any) -> tqdm:
        return _UnseenBar(items, what, total, **options)


class Console:
    """Standard error: bars in a terminal or a notebook, and plain lines in a log."""

    def __init__(self, quiet_seconds: float = QUIET_SECONDS) -> None:
        self._quiet_seconds = quiet_seconds
        self._bars: WeakValueDictionary[int, tqdm] = WeakValueDictionary()
        self._numbers = itertools.count()
        self._last_line = time.monotonic()
        self._heart: threading.Thread | None = None
        self._lock = threading.Lock()

    def say(self, message: str) -> None:
        self._last_line = time.monotonic()
        tqdm.write(message, file=STDERR)

    def bar(self, what: str, items: Iterable[Any] | None, total: int | None, **options: Any) -> tqdm:
        options = {"leave": False, "smoothing": 0.02} | options
        if "ipykernel" in sys.modules:
            from tqdm.auto import tqdm as notebook_bar

            made = notebook_bar(items, what, total, **options)
        elif STDERR.isatty():
            made = tqdm(items, what, total, file=STDERR, dynamic_ncols=True, **options)
        else:
            made = _UnseenBar(items, what, total, **options)
        with self._lock:
            self._bars[next(self._numbers)] = made
            if self._heart is None:
                self._last_line = time.monotonic()
                self._heart = threading.Thread(target=self._beat, name="heartbeat", daemon=True)
                self._heart.start()
        return made

    def _beat(self) -> None:
        while self._show_newest():
            time.sleep(self._quiet_seconds / 8)

    def _show_newest(self) -> bool:
        """Keeps the innermost bar's clock going. False once every bar is closed."""
        with self._lock:
            open_bars = [each for each in self._bars.values() if not each.disable]
            if not open_bars:
                self._heart = None
                return False
        newest = open_bars[-1]
        if not isinstance(newest, _UnseenBar):
            if newest.format_dict["elapsed"] > newest.delay:
                newest.update(0)
        elif time.monotonic() - self._last_line >= self._quiet_seconds:
            self.say(str(newest))
        return True


class _UnseenBar(tqdm):
    """It counts and can be turned into a line of text, but draws nothing."""

    def __init__(self, items: Iterable[Any] | None, what: str, total: int | None, **options: Any) -> None:
        super().__init__(items, what, total, file=io.StringIO(), ncols=0, **options)

    def display(self, msg: str | None = None, pos: int | None = None) -> bool:
        return False


_reporters: list[Reporter] = [Console()]


@contextmanager
def reporting(reporter: Reporter) -> Iterator[None]:
    """Sends all progress within the block, from every thread, to `reporter` and not to the console."""
    _reporters.append(reporter)
    try:
        yield
    finally:
        _reporters.remove(reporter)


def say(message: str) -> None:
    _reporters[-1].say(message)


def bar(what: str, items: Iterable[Any] | None = None, total: int | None = None, **options: Any) -> tqdm:
    """A progress bar with the time left. `options` are tqdm's."""
    return _reporters[-1].bar(what, items, total, **options)


@contextmanager
def doing(what: str) -> Iterator[None]:
    """For work with nothing to count. If it lasts, its name is shown with the time that it has taken."""
    with bar(what, bar_format=_ELAPSED_ONLY, delay=1, miniters=0):
        yield
