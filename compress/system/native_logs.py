"""Keeping native libraries' start-up chatter off the user's terminal."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_LOCK = threading.RLock()


@contextmanager
def native_logs_hidden() -> Iterator[None]:
    """TensorFlow and LiteRT write notices straight to descriptor 2, with no switch. Their errors are exceptions."""
    with _LOCK, Path(os.devnull).open("wb") as nowhere:
        sys.stderr.flush()
        kept = os.dup(2)
        os.dup2(nowhere.fileno(), 2)
        try:
            yield
        finally:
            os.dup2(kept, 2)
            os.close(kept)
