"""A round's store in a run folder: whatever is costly is kept on disk, and never done twice."""

import errno
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from compress.graph.model import Model
from compress.models.weights import load_weights, weight_files
from compress.training.recipe import Length
from compress.training.store import Record, Store
from pipelines.run.folder import RunFolder


class _Length(msgspec.Struct):
    steps: int


class FolderStore(Store):
    """Each key and length gets a folder of its own under stages/, so no result is ever overwritten."""

    def __init__(self, run: RunFolder, stage: str, key: str, length: Length) -> None:
        super().__init__()
        self._run, self._log = run, None
        self._name = f"stages/{stage}-{key}-{f'{length.seconds:g}s' if length.steps is None else length.steps}"
        # A result asked for in seconds also answers for the number of steps that those came to.
        for folder in sorted(run.path.glob(f"stages/{stage}-{key}-*s")) if length.steps is not None else ():
            if self._steps_in(f"stages/{folder.name}") == length.steps:
                self._name = f"stages/{folder.name}"
        self._folder, self.steps = run.path / self._name, self._steps_in(self._name)

    def _steps_in(self, name: str) -> int | None:
        length = self._run.read(f"{name}/length.json", _Length)
        return length.steps if length else None

    def once(self, name: str, make: Callable[[], Model]) -> Model:
        """The answer is always the one read back, so that a resumed run hands on exactly what an unbroken one does."""
        done = f"{self._name}/{name}.done.json"
        if not (self._run.path / done).exists():
            try:
                model = make()
            finally:
                self._close_log()
            for file, content in weight_files(model, name).items():
                self._run.outputs.write(f"{self._name}/{file}", content)
            self._run.write(done, self.record)
        for checkpoint in self._folder.glob("checkpoint*.npz") if name == "weights" else ():
            checkpoint.unlink()
        self.record = self._run.read(done, Record) or self.record
        return load_weights(self._folder / name)

    def settle_steps(self, steps: int) -> None:
        super().settle_steps(steps)
        self._run.write(f"{self._name}/length.json", _Length(steps))

    def checkpoint(self, part: int) -> Path:
        return self._folder / f"checkpoint{part or ''}.npz"

    def log(self, name: str, value: float, step: int) -> None:
        """For TensorBoard."""
        from compress.system.framework import tf

        try:
            writer: Any = self._log or tf.summary.create_file_writer(str(self._folder / "logs"))
            self._log = writer
            with writer.as_default():
                tf.summary.scalar(name, value, step)
        except tf.errors.ResourceExhaustedError:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(self._folder / "logs")) from None

    def _close_log(self) -> None:
        if self._log:
            from compress.system.framework import tf

            with suppress(tf.errors.OpError):  # On a full disk, the error that matters has been raised already.
                self._log.close()
            self._log = None
