"""A run folder: its lock, its record of the splits and flags, and where each stage's result lives."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from compress.data.dataset import Sample
from compress.data.splits import read_ids
from compress.errors import InputError
from compress.system.files import read_text
from compress.system.outputs import Outputs

FLAGS = "flags.txt"
SPLITS = {name: f"splits/{name}.txt" for name in ("train", "tune", "scored")}


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.outputs = path, Outputs(path)

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keeps other runs out. The system drops the lock when the process dies, however it dies."""
        self.outputs.check([FLAGS] if not self.path.is_dir() else [])
        self.path.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.path / ".squeezedet-lock").acquire(blocking=False)
        except Timeout:
            raise InputError(
                f"--out={self.path} is in use by another run. Wait for it, or give another folder."
            ) from None
        with lock:
            yield

    def read[Stored](self, name: str, kind: type[Stored]) -> Stored | None:
        """One of the run's own JSON files, or None if it is not there."""
        if not (path := self.path / name).exists():
            return None
        try:
            return msgspec.json.decode(read_text(path), type=kind)
        except ValueError, RecursionError:
            raise InputError(f"{path} is damaged. Delete it, and what it recorded will be done again.") from None

    def write(self, name: str, record: object) -> None:
        self.outputs.write(name, msgspec.json.encode(record))

    def recorded_splits(self) -> dict[str, Sequence[str]]:
        return {split: read_ids(self.path / name) for split, name in SPLITS.items() if self.outputs.owns(name)}

    def record_splits(self, splits: Mapping[str, Sequence[Sample]]) -> None:
        for split, samples in splits.items():
            self.outputs.write(SPLITS[split], "".join(f"{sample.id}\n" for sample in samples))
