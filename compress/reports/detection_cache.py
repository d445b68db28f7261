"""Detections kept between commands, by the content of the model and of the picture.

A cache that is damaged, locked or cannot be written costs only time.
"""

import hashlib
import sqlite3
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

import ai_edge_litert
import numpy as np
import PIL

from compress.data.boxes import Detections
from compress.lite.metadata import digest_of
from compress.reports.rows import ModelFile, machine
from compress.system.files import cache_folder, content_hash

MAX_BYTES = 500_000_000  # Past this, the models that were used longest ago are forgotten.
_FILE = "detections.sqlite"
_METHOD = 1  # Raise it when framing or decoding changes what a file finds.
_SAVE_SECONDS = 2  # the most work that a kill loses
_TABLES = """
CREATE TABLE IF NOT EXISTS models (model TEXT PRIMARY KEY, used REAL);
CREATE TABLE IF NOT EXISTS found (model TEXT, picture TEXT, boxes BLOB, PRIMARY KEY (model, picture));
"""


def model_key(model: ModelFile) -> str:
    """Of all that decides what a model finds. Processors and libraries differ in how they round."""
    parts = digest_of(model.content), model.hints, _METHOD, machine(), ai_edge_litert.__version__, PIL.__version__
    return hashlib.sha1(repr(parts).encode()).hexdigest()


def picture_key(path: Path) -> str:
    """Empty for a file that cannot be read, which whoever decodes it will then refuse."""
    with suppress(OSError):
        return content_hash(path)
    return ""


class DetectionCache:
    """For these models' keys. Threads may share it."""

    def __init__(self, models: Sequence[str], folder: Path | None = None) -> None:
        self._models, self._folder = models, folder
        self._database: sqlite3.Connection | None = None
        self._unsaved: list[tuple[str, str, bytes]] = []
        self._saved_at = time.monotonic()
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        with suppress(sqlite3.Error, OSError):
            self._path = (self._folder or cache_folder()) / _FILE
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._database = sqlite3.connect(self._path, timeout=2, check_same_thread=False)
        self._run(lambda database: database.executescript(_TABLES))
        used = [(model, time.time()) for model in self._models]
        self._run(lambda database: database.executemany("REPLACE INTO models VALUES (?, ?)", used))
        return self

    def __exit__(self, *_: object) -> None:
        self._run(self._save)
        self._run(_trim)
        if self._database:
            self._database.close()

    def get(self, picture: str) -> dict[str, Detections]:
        query, found = "SELECT boxes FROM found WHERE model = ? AND picture = ?", {}

        def look_up(database: sqlite3.Connection) -> None:
            for model in self._models:
                for (stored,) in database.execute(query, (model, picture)).fetchall():
                    found[model] = _unpacked(stored)

        self._run(look_up)
        return found

    def put(self, picture: str, found: Mapping[str, Detections]) -> dict[str, Detections]:
        """Gives them back as `get` will, so that figures do not depend on what was kept."""
        packed = {model: _packed(each) for model, each in found.items()}
        with self._lock:
            self._unsaved += [(model, picture, stored) for model, stored in packed.items() if self._database]
        if time.monotonic() - self._saved_at > _SAVE_SECONDS:
            self._run(self._save)
        return {model: _unpacked(stored) for model, stored in packed.items()}

    def _save(self, database: sqlite3.Connection) -> None:
        database.executemany("REPLACE INTO found VALUES (?, ?, ?)", self._unsaved)
        self._unsaved, self._saved_at = [], time.monotonic()

    def _run(self, transaction: Callable[[sqlite3.Connection], object]) -> None:
        """After any failure the cache is left alone, and a damaged one is deleted so that it is made afresh."""
        with self._lock:
            if self._database is None:
                return
            try:
                with self._database:
                    transaction(self._database)
            except (sqlite3.Error, ValueError) as error:
                self._database.close()
                self._database = None
                if not isinstance(error, sqlite3.OperationalError):
                    with suppress(OSError):
                        self._path.unlink()


def _trim(database: sqlite3.Connection) -> None:
    def pragma(name: str) -> int:
        return database.execute(f"PRAGMA {name}").fetchone()[0]

    for (model,) in database.execute("SELECT model FROM models ORDER BY used").fetchall():
        if (pragma("page_count") - pragma("freelist_count")) * pragma("page_size") <= MAX_BYTES:
            return
        database.execute("DELETE FROM found WHERE model = ?", (model,))
        database.execute("DELETE FROM models WHERE model = ?", (model,))


def _packed(found: Detections) -> bytes:
    return np.column_stack([found.boxes, found.labels, found.scores]).astype(np.float64).tobytes()


def _unpacked(stored: bytes) -> Detections:
    rows = np.frombuffer(stored, np.float64).reshape(-1, 6)
    return Detections(rows[:, :4], rows[:, 4].astype(int), rows[:, 5])
