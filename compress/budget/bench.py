"""What compression works with: pictures, the training loop, and real files to weigh and score."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from compress.budget.limits import Budget, Length
from compress.data.boxes import Detections
from compress.data.dataset import Dataset, Sample
from compress.data.mosaic import Focus, Mosaics
from compress.data.pictures import Size, read_picture, stretch
from compress.data.splits import shuffled
from compress.lite.export import export
from compress.lite.runner import LiteDetector
from compress.methods.calibrate import calibrated
from compress.methods.rescale import rescale, unit_gains
from compress.metrics.scoring import detections, fine_map, score
from compress.models.detector import Detector
from compress.models.network import KernelMaker, Network, free_kernel
from compress.training.loop import History, Job, train
from compress.training.recipe import Recipe

_STATISTICS_PIXELS, _MOST_EXAMPLES = 20_000_000, 256


class Part(NamedTuple):
    """One of the equal parts that a stage may cut its training into."""

    number: int  # from 0
    of: int


WHOLE = Part(0, 1)


def whole_pictures(samples: Sequence[Sample], size: Size, count: int = 16) -> list[np.ndarray]:
    """The same few every time, for calibration."""
    return [np.asarray(stretch(read_picture(sample.path), size)) for sample in shuffled(samples)[:count]]


@dataclass(kw_only=True)
class Bench:
    """For one stage. This one keeps nothing on disk; a run overrides `file`, `found`, `once` and `run`."""

    full: Detector  # the float model, once there is one
    data: Dataset
    train_samples: Sequence[Sample]
    tune_samples: Sequence[Sample]
    mosaics: Mosaics
    recipe: Recipe
    budget: Budget
    length: Length
    turn: int  # Stages with different turns train on different examples.
    focus: Focus | None = None  # where training places its windows
    distil: bool = True
    bfloat16: bool = True
    record: dict[str, Any] = field(default_factory=dict)  # for a report

    @property
    def trains(self) -> bool:
        return self.length.steps != 0

    def examples(self, count: int | None = None) -> np.ndarray:
        """The same training pictures every time. By default, enough for a layer's statistics."""
        how, rng = self.recipe.augmentation, np.random.default_rng([self.recipe.seed, 0])
        pixels = math.prod(how.canvas or self.full.description.input_size)
        count = count or min(_STATISTICS_PIXELS // pixels + 2, _MOST_EXAMPLES)
        return np.stack([self.mosaics.example(how, rng).pixels for _ in range(count)])

    def pictures(self, count: int = 16) -> list[np.ndarray]:
        return whole_pictures(self.train_samples, self.full.description.input_size, count)

    def balanced(self, detector: Detector) -> Detector:
        """The same function, with activations of about one, which learning rates are made for."""
        return rescale(detector, unit_gains(detector, self.examples(4)))

    def in_int8(self, detector: Detector) -> Detector:
        """A stand-in that finds nearly the same, and on many CPUs much sooner."""
        return calibrated(detector.with_weights({}), self.pictures(8))

    def file(self, detector: Detector) -> bytes:
        """The .tflite as it would be shipped."""
        return export(detector)

    def tune_map(self, detector: Detector, pictures: int) -> float:
        """The mAP of its file on at most so many tuning pictures."""
        return fine_map(score(self.data, self.tune_samples[:pictures], self.found(self.file(detector), pictures)))

    def found(self, file: bytes, pictures: int) -> list[Detections]:
        return detections([LiteDetector(file)], self.data, self.tune_samples[:pictures])[0]

    def once(self, name: str, make: Callable[[], Detector]) -> Detector:
        """What `make` gives, at a point from which the stage could be resumed."""
        return make()

    def run(self, job: Job, part: Part) -> tuple[Detector, History]:
        return train(job, self.mosaics)

    def recover(
        self,
        detector: Detector,
        rate_share: float,
        kernel: KernelMaker = free_kernel,
        part: Part = WHOLE,
        through_rounding: bool = False,
    ) -> Detector:
        """Trains a compressed detector back toward the float one, at a share of the usual rate."""
        if not self.trains:
            network = Network(detector, kernel)
            network.advance(1.0)
            return network.detector()
        recipe = replace(self.recipe.for_trained(), rate=self.recipe.rate * rate_share, weight_decay=0.0)
        recipe = replace(recipe, seed=recipe.seed + 1000 * self.turn + part.number)
        detector = detector if detector.ranges else self.balanced(detector)
        if through_rounding and recipe.optimizer == "soap":  # It moves far where the loss is flat before rounding.
            recipe = replace(recipe, optimizer="adam")
        return self.train(detector, recipe, part, kernel=kernel, teacher=self.full if self.distil else None)

    def train(self, detector: Detector, recipe: Recipe, part: Part = WHOLE, **more: Any) -> Detector:
        """Runs the training loop for a part of this stage's time. `more` are the other fields of its `Job`."""
        steps, seconds = self.length
        steps = self.record["training"]["steps"] // part.number if part.number else steps and -(-steps // part.of)
        recipe = replace(recipe, warmup=max(2, recipe.warmup // part.of))
        job = Job(detector, recipe, steps, seconds / part.of, focus=self.focus, bfloat16=self.bfloat16, **more)
        detector, history = self.run(job, part)
        chunks = np.array_split(np.array(list(enumerate(history.losses, 1))), min(100, len(history.losses)) or 1)
        loss = [chunk.mean(0).round(4).tolist() for chunk in chunks if len(chunk)]
        course = {"steps": history.steps, "seconds": history.seconds, "loss": loss, "map": history.maps}
        self.record["training"] = joined(self.record["training"], course) if part.number else course
        return detector


def joined(before: dict[str, Any], after: dict[str, Any]) -> dict[str, Any]:
    """The record of two spells of training, one after the other."""
    later = {name: [[before["steps"] + step, value] for step, value in after[name]] for name in ("loss", "map")}
    return {name: before[name] + value for name, value in (after | later).items()}
