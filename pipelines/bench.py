"""What a stage works with: the run's data, the training loop, and real files to weigh and score."""

import errno
import math
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from compress.data.mosaic import Mosaics
from compress.data.pictures import read_picture, stretch
from compress.data.splits import shuffled
from compress.framework import tf
from compress.lite.export import export
from compress.methods.rescale import rescale, unit_gains
from compress.metrics.scoring import fine_map, score
from compress.models.detector import Detector
from compress.models.network import KernelMaker, Network, free_kernel
from compress.recipe import Augmentation, Recipe
from compress.training import History, Job, train
from pipelines.folder import digest, kept_result, write_record
from pipelines.plan import Plan, Split
from pipelines.report.detections import Pictures
from pipelines.report.rows import Model
from pipelines.start import as_shipped
from pipelines.terminal import bar

_STATISTICS_PIXELS, _MOST_EXAMPLES = 20_000_000, 256
_CURVE_PICTURES = 300
_FIRST_POINT = 5.0  # seconds
_CURVE_SHARE = 0.04  # of the training time, spent on points of the mAP curve


def recipe_of(plan: Plan) -> Recipe:
    given: dict[str, Any] = asdict(plan.flags) | {
        "rate": plan.flags.learning_rate,
        "canvas": plan.crop_size,
        "frozen": 0,
    }
    given["augmentation"] = Augmentation(**{spec.name: given[spec.name] for spec in fields(Augmentation)})
    return Recipe(**{spec.name: given[spec.name] for spec in fields(Recipe)})


def calibration_pictures(plan: Plan, count: int = 16) -> list[np.ndarray]:
    """Whole training pictures at the input size."""
    size = plan.start.description.input_size
    return [np.asarray(stretch(read_picture(sample.path), size)) for sample in shuffled(plan.train.samples)[:count]]


def pictures_of(plan: Plan, split: Split, run: Path) -> Pictures:
    """Detections are kept under a digest of the split and the file, so they cannot go stale."""
    cache = run / "stages" / "detections" / digest(split.digest, plan.data.classes)
    return Pictures(plan.data, split.name, split.samples, cache)


@dataclass
class Bench:
    plan: Plan
    stage: str
    folder: Path  # the stage's own
    mosaics: Mosaics
    full: Detector  # the float model, once there is one
    record: dict[str, Any] = field(default_factory=dict)  # kept with the stage's result, for the report

    @property
    def recipe(self) -> Recipe:
        return recipe_of(self.plan)

    @property
    def trains(self) -> bool:
        return self.plan.length(self.stage)[0] != 0

    def examples(self, count: int | None = None, seed: int = 0) -> np.ndarray:
        """The same training pictures every time. By default, enough for a layer's statistics."""
        count = count or min(_STATISTICS_PIXELS // math.prod(self.plan.crop_size) + 2, _MOST_EXAMPLES)
        rng = np.random.default_rng([self.plan.flags.seed, seed])
        return np.stack([self.mosaics.example(self.recipe.augmentation, rng).pixels for _ in range(count)])

    def file(self, detector: Detector) -> bytes:
        """The .tflite as it would be shipped."""
        return export(as_shipped(detector, self.plan.flags, self.plan.data), self.plan.flags.postprocess)

    def tune_map(self, detector: Detector, pictures: int) -> float:
        """The mAP of its file on at most so many tuning pictures."""
        tune = pictures_of(self.plan, self.plan.tune, self.folder.parent.parent)
        tune = replace(tune, samples=tune.samples[:pictures])
        (found,) = tune.found_by([Model(self.stage, self.stage, self.file(detector))])
        return fine_map(score(tune.data, tune.samples, found))

    def once(self, name: str, make: Callable[[], Detector]) -> Detector:
        """What `make` gives, kept so that a resumed stage neither repeats it nor gets a different answer."""
        return kept_result(self.folder / name, self.record, make)

    def recover(self, detector: Detector, rate_share: float, kernel: KernelMaker = free_kernel) -> Detector:
        """Trains a compressed detector back toward the float one, at a share of the usual rate."""
        if not self.trains:
            network = Network(detector, kernel)
            network.advance(1.0)
            return network.detector()
        recipe = replace(self.recipe, rate=self.recipe.rate * rate_share, weight_decay=0.0)
        if not detector.ranges:
            detector = rescale(detector, unit_gains(detector, self.examples(4)))
        elif recipe.optimizer == "soap":  # It moves far where the loss is flat, which is not so once rounded.
            recipe = replace(recipe, optimizer="adam")
        return self.train(detector, recipe, kernel, self.full if self.plan.flags.distil else None)

    def train(
        self, detector: Detector, recipe: Recipe, kernel: KernelMaker = free_kernel, teacher: Detector | None = None
    ) -> Detector:
        """Runs the training loop for this stage's share of the time."""
        job = Job(detector, recipe, *self.plan.length(self.stage), kernel, teacher)
        with _Watcher(self) as watcher:
            detector, history = train(job, self.mosaics, self.folder / "checkpoint.npz", watcher)
        chunks = np.array_split(np.array(list(enumerate(history.losses, 1))), min(100, len(history.losses)) or 1)
        loss = [chunk.mean(0).round(4).tolist() for chunk in chunks if len(chunk)]
        self.record["training"] = {
            "steps": history.steps,
            "seconds": history.seconds,
            "loss": loss,
            "map": history.maps,
        }
        return detector


class _Watcher:
    """The progress bar, the TensorBoard log and the mAP curve."""

    def __init__(self, bench: Bench) -> None:
        self._bench, self._next_point = bench, 0.0  # in seconds of training
        self._bar: Any = None
        self._log = tf.summary.create_file_writer(str(bench.folder / "logs"))

    def __enter__(self) -> "_Watcher":
        return self

    def __exit__(self, *_: object) -> None:
        with suppress(tf.errors.OpError):  # On a full disk, the error that matters has been raised already.
            self._log.close()
        if self._bar is not None:
            self._bar.close()

    def __call__(self, history: History, network: Network) -> None:
        step, bench = len(history.losses), self._bench
        if history.steps is None:
            return
        if self._bar is None:
            write_record(bench.folder / "length.json", {"steps": history.steps})
            self._bar = bar(bench.stage, total=history.steps, initial=step - 1)
        loss = float(np.mean(history.losses[-50:]))
        self._bar.set_postfix({"loss": loss} | ({"mAP": history.maps[-1][1]} if history.maps else {}), refresh=False)
        self._bar.update()
        if step % 10 == 0:
            self._write("loss", np.mean(history.losses[-10:]), step)
        tenth = 10 * step // history.steps > 10 * (step - 1) // history.steps
        if step == history.steps or (tenth and history.seconds > max(self._next_point, _FIRST_POINT)):
            start = time.monotonic()
            in_float = network.detector().with_weights({})
            history.maps.append((step, bench.tune_map(in_float, _CURVE_PICTURES)))
            self._write("mAP", history.maps[-1][1], step)
            self._next_point = history.seconds + (time.monotonic() - start) / _CURVE_SHARE

    def _write(self, name: str, value: Any, step: int) -> None:
        try:
            with self._log.as_default():
                tf.summary.scalar(name, value, step)
        except tf.errors.ResourceExhaustedError:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(self._bench.folder / "logs")) from None
