"""The one training loop. Every stage that trains describes a `Job` and calls `train`."""

import json
import math
import time
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from compress.data.mosaic import HardExamples, Mosaics
from compress.errors import InputError
from compress.graph.model import Model
from compress.system.arrays import read_arrays
from compress.system.files import replacing
from compress.system.framework import tf, unfused
from compress.training import workers
from compress.training.batches import batches
from compress.training.hints import hint_loss, without_hints
from compress.training.kernels import Kernel, KernelMaker
from compress.training.network import Network
from compress.training.optimizers import OPTIMIZERS, flattened
from compress.training.recipe import Recipe
from compress.training.standardising import Standard

CHECKPOINT_SECONDS = 45.0
_ADVANCE_EVERY, _REFRESH_EVERY, _AGREE_EVERY, _ESTIMATE_EVERY = 10, 40, 200, 10  # steps
_EARLY_REFRESHES = (2, 8, 20)


@dataclass(frozen=True)
class Job:
    model: Model
    recipe: Recipe
    steps: int | None = None  # None: as many as fit `seconds`, going by how long the first ones take
    seconds: float = 0.0
    kernel: KernelMaker = Kernel
    teacher: Model | None = None  # with the model's outputs, or else with its `hints`
    hard_examples: HardExamples | None = None
    multipliers: Mapping[str, float] = field(default_factory=dict)  # of the learning rate, by layer, where not 1
    standards: Mapping[str, Standard] | None = None  # None: a rate is relative to the size of a whole kernel
    bfloat16: bool = False  # whether a machine that is faster in it may use it


@dataclass
class History:
    """How far a job has come. It is saved with each checkpoint."""

    steps: int | None
    losses: list[float] = field(default_factory=list)  # one for each step taken
    maps: list[tuple[int, float]] = field(default_factory=list)  # (step, mAP), added by a callback
    seconds: float = 0.0
    expected: int | None = None  # steps, until their number is settled


Callback = Callable[[History, Network], None]


def train(
    job: Job, mosaics: Mosaics, checkpoint: Path | None = None, callback: Callback = lambda *_: None
) -> tuple[Model, History]:
    """Trains to the end of `job`, from `checkpoint` if that exists. `callback` is called after every step."""
    fix = "Delete it, and this stage starts again."
    state = read_arrays(checkpoint, fix) if checkpoint and checkpoint.exists() else None
    workers.from_chief((job, state))
    return _loop(job, state, mosaics, checkpoint, callback)


def assist(mosaics: Mosaics) -> None:
    """On a machine other than the chief: shares each of its jobs, until it calls `dismiss`."""
    while order := workers.from_chief(None):
        _loop(order[0], order[1], mosaics, None, lambda *_: None)


def dismiss() -> None:
    workers.from_chief(None)


@workers.noticing_loss()
def _loop(
    job: Job, state: dict[str, np.ndarray] | None, mosaics: Mosaics, checkpoint: Path | None, callback: Callback
) -> tuple[Model, History]:
    recipe, learner, history = job.recipe, _Learner(job), History(job.steps)
    if state:
        history = learner.restore(state)
    mosaics = mosaics.dwelling_on(job.hard_examples) if job.hard_examples else mosaics
    stream = batches(mosaics, recipe, learner.objective, len(history.losses), learner.slots)
    saved, durations = time.monotonic(), []
    while (step := len(history.losses)) != history.steps:
        start, steps = time.monotonic(), history.steps
        if step % _ADVANCE_EVERY == 0:
            learner.network.advance(recipe.progress(step, steps))
        loss = float(
            learner.step(
                next(stream), *map(tf.constant, (recipe.rate_at(step, steps), recipe.trained_share(step), float(step)))
            )
        )
        if not math.isfinite(loss):
            raise InputError(
                f"training diverged at step {step + 1}: the loss or its gradient is {loss} at a rate of "
                f"{recipe.rate_at(step, steps):.2g}. Lower --learning_rate."
            )
        history.losses.append(loss)
        if step + 1 in _EARLY_REFRESHES or (step + 1) % _REFRESH_EVERY == 0:
            learner.rule.refresh()
        if (step + 1) % _AGREE_EVERY == 0 and workers.strategy().num_replicas_in_sync > 1:
            learner.restore(workers.from_chief(learner.state(history)))  # Unlike CPUs round differently, and drift.
        durations.append(time.monotonic() - start)
        history.seconds += durations[-1]
        if history.steps is None and step + 1 >= recipe.warmup and (step + 1 - recipe.warmup) % _ESTIMATE_EVERY == 0:
            _estimate(job, history, durations)
        callback(history, learner.network)
        if checkpoint and time.monotonic() - saved > CHECKPOINT_SECONDS:
            with replacing(checkpoint) as file:
                np.savez(file, **learner.state(history))
            saved = time.monotonic()
    learner.network.advance(1.0)
    return without_hints(learner.network.model()), history


def _estimate(job: Job, history: History, durations: list[float]) -> None:
    """How many steps fit the time. That is settled before the rate starts to fall, so the same number repeats a run."""
    recipe, done, later = job.recipe, len(history.losses), durations[len(durations) // 2 :]
    each = np.mean(later) if len(later) >= _REFRESH_EVERY else 1.05 * np.median(later)
    more = max(recipe.warmup, round((job.seconds - history.seconds) / float(each)))
    history.expected = workers.from_chief(done + more)  # One machine's clock decides, so that all stop together.
    if recipe.held(history.expected) < done + _ESTIMATE_EVERY:
        history.steps = max(history.expected, math.ceil((done + 0.5) / recipe.hold) if done > recipe.warmup else 0)


class _Learner:
    """A network, its optimizer, and one step of both."""

    def __init__(self, job: Job) -> None:
        self._recipe = recipe = job.recipe
        self._replicas, count = workers.local_replicas(), workers.strategy().num_replicas_in_sync
        if recipe.batch % count:
            raise InputError(f"--batch={recipe.batch} cannot be shared among {count} devices. Give a multiple of that.")
        self._share = recipe.batch // count
        self.slots = [replica * self._share + i for replica in self._replicas for i in range(self._share)]
        arithmetic = workers.fast_arithmetic() if job.bfloat16 else "float32"
        self.network = Network(job.model, job.kernel, arithmetic, job.standards)
        self._teacher = job.teacher and Network(job.teacher, arithmetic=arithmetic)
        bare = without_hints(job.model)
        self.objective, self._own_outputs = bare.task.objective(bare, recipe), len(bare.outputs)
        frozen = dict.fromkeys((layer.name for layer in job.model.layers[: recipe.frozen]), 0.0)
        self._trained = self.network.trained({**job.multipliers, **frozen})
        self.rule = OPTIMIZERS[recipe.optimizer]([tuple(each.variable.shape) for each in self._trained])
        sizes = (np.broadcast_to(each.size, each.variable.shape).astype(np.float32) for each in self._trained)
        self._sizes = flattened(list(sizes)) if job.standards and self.rule.RELATIVE else 1.0
        self._variables = [*self.network.variables, *self.rule.state]
        step = tf.function(self._step, autograph=False)
        self.step = unfused()(step) if job.model.architecture == "outside" else step  # Its graph may be anything.

    def _gradients(self, seed: tf.Tensor, pixels: tf.Tensor, *targets: tf.Tensor) -> tf.Tensor:
        """One replica's sums, in one vector: what the loss is divided by, the loss, and the variables' gradients."""
        variables = [each.variable for each in self._trained]
        taught = self._teacher(pixels) if self._teacher else None
        with tf.GradientTape(watch_accessed_variables=False) as tape:
            tape.watch(variables)
            outputs = self.network(pixels, self._recipe.dropout, seed)
            own, guesses = outputs[: self._own_outputs], outputs[self._own_outputs :]
            loss, count = self.objective.loss(own, targets, None if guesses else taught)
            if guesses and taught:
                loss += count * hint_loss(guesses, taught)
        gradients = tape.gradient(loss, variables, unconnected_gradients="zero")
        return flattened((count, loss, *gradients))

    def _step(
        self, batch: tuple[tf.Tensor, ...], rate: tf.Tensor, trained_share: tf.Tensor, step: tf.Tensor
    ) -> tf.Tensor:
        def shard(replica: int) -> tuple[tf.Tensor, ...]:
            first = self._replicas.index(replica) * self._share
            seed = tf.stack([(self._recipe.seed * 1024 + replica) % 2**31, tf.cast(step, tf.int32)])
            return (seed, *(part[first : first + self._share] for part in batch))

        sums = workers.summed(self._gradients, shard)
        count = tf.maximum(sums[0], float(self._recipe.batch))
        loss, norm = sums[1] / count, tf.norm(sums[2:]) / count
        gradient = sums[2:] * (tf.minimum(self._recipe.clip / norm, 1.0) / count)
        directions = self.rule.directions(gradient * self._sizes, step)
        for (variable, size, multiplier), direction in zip(self._trained, directions, strict=True):
            change = direction * (size if self.rule.RELATIVE else 1.0)
            if self._recipe.weight_decay and variable.shape.rank > 1:
                change += self._recipe.weight_decay * variable
            variable.assign_sub((rate if multiplier is None else rate * multiplier * trained_share) * change)
        return tf.where(tf.math.is_finite(norm), loss, norm)

    def state(self, history: History) -> dict[str, Any]:
        arrays = {str(i): variable.numpy() for i, variable in enumerate(self._variables)}
        return arrays | {"history": np.frombuffer(json.dumps(asdict(history)).encode(), np.uint8)}

    def restore(self, state: dict[str, np.ndarray]) -> History:
        for i, variable in enumerate(self._variables):
            variable.assign(state[str(i)])
        return History(**json.loads(state["history"].tobytes()))
