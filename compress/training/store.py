"""Where a round of a stage leaves what it has done."""

from collections.abc import Callable
from pathlib import Path

import msgspec
import numpy as np

from compress.graph.model import Model

_LOSS_POINTS = 100


class Course(msgspec.Struct, frozen=True):
    """A spell of training, as a report gives it."""

    steps: int
    seconds: float
    loss: list[tuple[float, float]]  # (step, value)
    map: list[tuple[int, float]]

    @staticmethod
    def of(losses: list[float], maps: list[tuple[int, float]], seconds: float) -> Course:
        chunks = np.array_split(np.array(list(enumerate(losses, 1))), min(_LOSS_POINTS, len(losses)) or 1)
        return Course(len(losses), seconds, [chunk.mean(0).round(4).tolist() for chunk in chunks if len(chunk)], maps)

    def then(self, later: Course) -> Course:
        loss = self.loss + [(self.steps + step, value) for step, value in later.loss]
        maps = self.map + [(self.steps + step, value) for step, value in later.map]
        return Course(self.steps + later.steps, self.seconds + later.seconds, loss, maps)


class CurvePoint(msgspec.Struct, frozen=True, order=True):
    download_bytes: int
    drop: float


class Record(msgspec.Struct):
    training: Course | None = None
    curve: list[CurvePoint] = []


class Store:
    """This one keeps nothing beyond the process. A run folder's keeps everything, so that no work is done twice."""

    def __init__(self) -> None:
        self.record = Record()
        self.steps: int | None = None  # what the round's training time has come to

    def once(self, name: str, make: Callable[[], Model]) -> Model:
        """What `make` gives, at a point from which the stage could be resumed."""
        return make()

    def settle_steps(self, steps: int) -> None:
        self.steps = steps

    def checkpoint(self, part: int) -> Path | None:
        return None

    def log(self, name: str, value: float, step: int) -> None:
        """A point on a curve, for whoever watches."""
