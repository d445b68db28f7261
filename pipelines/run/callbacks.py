"""Watching a stage train."""

import errno
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from compress.budget.bench import WHOLE, Part
from compress.models.detector import Detector
from compress.models.network import Network
from compress.system.framework import tf
from compress.training.loop import History
from pipelines.run.folder import write_record
from pipelines.terminal import bar

_CURVE_PICTURES = 300
_FIRST_POINT = 5.0  # seconds
_CURVE_SHARE = 0.04  # of the training time, spent on points of the mAP curve


class Watcher:
    """The progress bar, the TensorBoard log and the mAP curve."""

    def __init__(self, stage: str, folder: Path, part: Part, tune_map: Callable[[Detector, int], float]) -> None:
        self._stage, self._folder, self._part, self._tune_map = stage, folder, part, tune_map
        self._next_point = 0.0  # in seconds of training
        self._bar: Any = None
        self._log = tf.summary.create_file_writer(str(folder / "logs"))

    def __enter__(self) -> "Watcher":
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(tf.errors.OpError):  # On a full disk, the error that matters has been raised already.
            self._log.close()
        if self._bar is not None:
            self._bar.close()

    def __call__(self, history: History, network: Network) -> None:
        step = len(history.losses)
        if history.steps is None:
            return
        if self._bar is None:
            write_record(self._folder / "length.json", {"steps": history.steps * self._part.of})
            self._bar = bar(self._stage, total=history.steps, initial=step - 1)
        loss = float(np.mean(history.losses[-50:]))
        self._bar.set_postfix({"loss": loss} | ({"mAP": history.maps[-1][1]} if history.maps else {}), refresh=False)
        self._bar.update()
        before = self._part.number * history.steps
        if step % 10 == 0:
            self._write("loss", np.mean(history.losses[-10:]), before + step)
        tenth = 10 * step // history.steps > 10 * (step - 1) // history.steps
        due = step == history.steps or (tenth and history.seconds > max(self._next_point, _FIRST_POINT))
        if due and self._part == WHOLE:
            start = time.monotonic()
            history.maps.append((step, self._tune_map(network.detector(), _CURVE_PICTURES)))
            self._write("mAP", history.maps[-1][1], step)
            self._next_point = history.seconds + (time.monotonic() - start) / _CURVE_SHARE

    def _write(self, name: str, value: Any, step: int) -> None:
        try:
            with self._log.as_default():
                tf.summary.scalar(name, value, step)
        except tf.errors.ResourceExhaustedError:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(self._folder / "logs")) from None
