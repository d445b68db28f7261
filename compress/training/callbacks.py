"""What happens after each step of training: the progress bar, the log, and points of the tuning curve."""

import time
from collections.abc import Callable
from typing import Any

import numpy as np

from compress.graph.model import Model
from compress.system.progress import bar
from compress.training.hints import without_hints
from compress.training.loop import History
from compress.training.network import Network
from compress.training.store import Store

CURVE_PICTURES = 300
FIRST_POINT = 5.0  # seconds
CURVE_SHARE = 0.04  # of the training time, spent on points of the curve


class Progress:
    """For part `number` of so many `parts`. Only training in one part has a curve."""

    def __init__(self, stage: str, store: Store, number: int, parts: int, score: Callable[[Model, int], float]) -> None:
        self._stage, self._store, self._number, self._parts, self._score = stage, store, number, parts, score
        self._next_point = FIRST_POINT  # in seconds of training
        self._bar: Any = None
        self._settled = False

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def __call__(self, history: History, network: Network) -> None:
        step, steps = len(history.losses), history.steps or history.expected
        if steps is None:
            return
        if self._bar is None:
            self._bar = bar(self._stage, total=steps, initial=step - 1)
        if history.steps and not self._settled:
            self._store.settle_steps(steps * self._parts)
        self._bar.total, self._settled = steps, bool(history.steps)
        loss = float(np.mean(history.losses[-50:]))
        self._bar.set_postfix({"loss": loss} | ({"mAP": history.maps[-1][1]} if history.maps else {}), refresh=False)
        self._bar.update()
        if step % 10 == 0:
            self._store.log("loss", float(np.mean(history.losses[-10:])), self._number * steps + step)
        tenth = 10 * step // steps > 10 * (step - 1) // steps
        if self._parts == 1 and (step == history.steps or (tenth and history.seconds > self._next_point)):
            start = time.monotonic()
            history.maps.append((step, self._score(without_hints(network.model()), CURVE_PICTURES)))
            self._store.log("mAP", history.maps[-1][1], step)
            self._next_point = history.seconds + (time.monotonic() - start) / CURVE_SHARE
