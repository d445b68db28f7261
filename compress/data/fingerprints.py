"""What a picture is recognised by: its file's hash, its Roboflow source name, and a thumbnail."""

import hashlib
import os
import re
import sqlite3
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
from PIL import Image

from compress.data.dataset import Sample
from compress.data.pictures import read_thumbnail
from compress.errors import InputError
from compress.system.files import cache_folder, content_hash
from compress.system.progress import bar

SIDE, COLOUR_SIDE = 16, 4
FINGERPRINT = np.dtype(
    [
        ("content", "<u8"),  # the start of the file's SHA-1
        ("source", "<u8"),  # the same for all that Roboflow made from one picture; for other files, `content`
        ("grey", "u1", (SIDE, SIDE)),
        ("colour", "u1", (2, COLOUR_SIDE, COLOUR_SIDE)),  # Cb and Cr
    ]
)
_ROBOFLOW = re.compile(r"(.+)\.rf\.[0-9a-z]{6,}", re.IGNORECASE)
_SHA1_BYTES = 20
_SETTLED_NS = 2 * 10**9  # A file can change again within one tick of its file system's clock.
_BATCH = 1024


def fingerprints(samples: Sequence[Sample], strict: bool = True) -> np.ndarray:
    """A FINGERPRINT for each sample. An unreadable picture is refused or, unless `strict`, is like no other."""
    rows = []
    for sample, summary in zip(samples, _summaries(samples, strict), strict=True):
        name = source_name(sample.path)
        source = hashlib.sha1(os.fsencode(name)).digest() if name else summary
        rows.append(summary[:8] + source[:8] + summary[_SHA1_BYTES:])
    return np.frombuffer(b"".join(rows), FINGERPRINT)


def source_name(path: Path) -> str | None:
    """What Roboflow calls the picture that it made this file from: `a_jpg`, for `a_jpg.rf.HASH.jpg`."""
    match = _ROBOFLOW.match(path.name)
    return match[1] if match else None


def digest_of(samples: Sequence[Sample]) -> str:
    """A hash of the pictures and labels, in order. An unreadable picture is refused."""
    summaries = zip(samples, _summaries(samples, strict=True), strict=True)
    lines = (f"{summary[:_SHA1_BYTES].hex()} {sample.labels}" for sample, summary in summaries)
    return hashlib.sha1("\n".join(lines).encode()).hexdigest()


def _summaries(samples: Sequence[Sample], strict: bool) -> list[bytes]:
    """Each file's SHA-1 and thumbnail. Only files that are new or have changed are decoded."""
    paths = [os.fsencode(sample.path.absolute()) for sample in samples]
    states = list(map(_state, paths))
    found = _cached(paths, states)
    missing = [i for i, summary in enumerate(found) if not summary]

    def summarise(i: int) -> bytes:
        try:
            return _summary(samples[i].path)
        except InputError:
            if strict:
                raise
            states[i] = None
            return hashlib.sha1(os.fsencode(samples[i].path.name)).digest() + bytes(FINGERPRINT.itemsize - 16)

    if missing:
        with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as pool:
            batches = (missing[start : start + _BATCH] for start in range(0, len(missing), _BATCH))
            made = (summary for batch in batches for summary in pool.map(summarise, batch))
            for i, summary in zip(missing, bar("checking pictures", made, len(missing), delay=1), strict=True):
                found[i] = summary
        with suppress(sqlite3.Error, OSError), closing(_cache()) as cache, cache:
            rows = ((paths[i], states[i], found[i]) for i in missing if states[i])
            cache.executemany("REPLACE INTO pictures VALUES (?, ?, ?)", rows)
    return found


def _summary(path: Path) -> bytes:
    grey, *colour = read_thumbnail(path, SIDE).convert("YCbCr").split()
    planes = [grey, *(plane.resize((COLOUR_SIDE, COLOUR_SIDE), Image.Resampling.BOX) for plane in colour)]
    return bytes.fromhex(content_hash(path)) + b"".join(plane.tobytes() for plane in planes)


def _state(path: bytes) -> str | None:
    """What changes when the file does, or None if that cannot be relied on."""
    try:
        state = os.stat(path)  # noqa: PTH116 - a Path for each of 100,000 files would take most of the time
    except OSError:
        return None
    settled = time.time_ns() - state.st_ctime_ns > _SETTLED_NS
    return f"{state.st_size} {state.st_mtime_ns} {state.st_ctime_ns} {state.st_ino}" if settled else None


def _cached(paths: Sequence[bytes], states: Sequence[str | None]) -> list[bytes]:
    """Empty where the cache has nothing. One that is damaged or cannot be written costs only time."""
    query = "SELECT summary FROM pictures WHERE path = ? AND state = ?"
    with suppress(sqlite3.Error, OSError), closing(_cache()) as cache:
        cache.execute("BEGIN")
        return [(cache.execute(query, key).fetchone() or [b""])[0] for key in zip(paths, states, strict=True)]
    return [b""] * len(paths)


def _cache() -> sqlite3.Connection:
    cache = sqlite3.connect(cache_folder() / "fingerprints-1.sqlite")
    cache.execute("CREATE TABLE IF NOT EXISTS pictures (path BLOB PRIMARY KEY, state TEXT, summary BLOB)")
    return cache
