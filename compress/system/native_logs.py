"""Keeping native libraries' start-up chatter off the user's terminal."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

_HIDING, _WRITING = threading.RLock(), threading.RLock()
_kept: list[TextIO] = []  # descriptor 2 as each open block found it


@contextmanager
def native_logs_hidden() -> Iterator[None]:
    """TensorFlow and LiteRT write notices straight to descriptor 2, with no switch. Their errors are exceptions."""
    with _HIDING, Path(os.devnull).open("wb") as nowhere:
        with _WRITING:
            sys.stderr.flush()
            _kept.append(os.fdopen(os.dup(2), "w", errors="backslashreplace"))
            os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            with _WRITING, _kept.pop() as kept:
                os.dup2(kept.fileno(), 2)


class _UnhiddenStderr:
    """Standard error for our own words, which another thread may have while native logs are hidden."""

    def write(self, text: str) -> None:
        with _WRITING:
            print(text, end="", file=self._stream(), flush=True)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream(), name)

    def flush(self) -> None:
        """Each write has done so."""

    @staticmethod
    def _stream() -> TextIO:
        with _WRITING:
            return _kept[0] if _kept and sys.stderr is sys.__stderr__ else sys.stderr


STDERR: Any = _UnhiddenStderr()
