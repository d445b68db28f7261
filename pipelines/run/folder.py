"""A run folder: its lock, and the stage results kept in it."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from compress.errors import InputError
from compress.models.detector import Detector
from compress.models.weights import load_weights, save_weights
from compress.system.files import read_text, write


def digest(*parts: Any) -> str:
    return hashlib.sha1(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:12]


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps other runs out. The system drops the lock when the process dies, however it dies."""
    for name in () if (folder / "stages").is_dir() else ("flags.txt", "report.json", "models", "weights", "splits"):
        if (folder / name).exists():
            raise InputError(f"--out={folder} is no run folder, and its {name} would be replaced. Give another folder.")
    (folder / "stages").mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(blocking=False)
    except Timeout:
        raise InputError(f"--out={folder} is in use by another run. Wait for it, or give another folder.") from None
    with lock:
        yield


def read_record(path: Path) -> dict[str, Any]:
    """One of the run's own JSON files, or nothing if it is not there."""
    try:
        return json.loads(read_text(path)) if path.exists() else {}
    except ValueError:
        raise InputError(f"{path} is damaged. Delete it, and what it recorded will be done again.") from None


def write_record(path: Path, record: dict[str, Any]) -> None:
    write(path, json.dumps(record))


def kept_result(name: Path, record: dict[str, Any], make: Callable[[], Detector]) -> Detector:
    """The detector that `make` gives, with what it adds to `record`. It is called only if they are not on disk.

    The answer is always the one read back, so that a resumed run hands on exactly what an unbroken one does.
    """
    done = name.with_name(f"{name.name}.done.json")
    if not done.exists():
        save_weights(make(), name)
        write_record(done, record)
    record |= read_record(done)
    return load_weights(name)


def stage_folder(run: Path, stage: str, key: str, steps: int | None, seconds: float) -> Path:
    """Where a stage's result lives. Each setting gets a folder of its own, so none is ever overwritten.

    A result asked for in seconds also answers for the number of steps that those came to.
    """
    if steps is not None:
        for folder in sorted((run / "stages").glob(f"{stage}-{key}-*s")):
            if read_record(folder / "length.json").get("steps") == steps:
                return folder
    return run / "stages" / f"{stage}-{key}-{f'{seconds:g}s' if steps is None else steps}"
