"""The training loop as one round of a stage uses it: for that round's time, with progress and checkpoints."""

from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from compress.data.mosaic import HardExamples, Mosaics
from compress.graph.model import Model
from compress.models.architectures import is_standardised
from compress.training.callbacks import Progress
from compress.training.kernels import Kernel, KernelMaker
from compress.training.loop import Job, train
from compress.training.network import Network
from compress.training.recipe import Length, Recipe
from compress.training.standardising import PICTURES, standards
from compress.training.store import Course, Store


class Part(NamedTuple):
    """One of the equal parts that a stage may cut its training into."""

    number: int  # from 0
    of: int


WHOLE = Part(0, 1)


@dataclass(frozen=True, kw_only=True)
class FineTuner:
    stage: str
    mosaics: Mosaics
    recipe: Recipe
    length: Length
    store: Store
    equalise: Callable[[Model], Model]
    examples: Callable[[int], np.ndarray]  # so many, as training sees them
    score: Callable[[Model, int], float]  # on so many tuning pictures
    turn: int = 0  # Stages with different turns train on different examples.
    teacher: Model | None = None
    hard_examples: HardExamples | None = None
    bfloat16: bool = True

    @property
    def trains(self) -> bool:
        return self.length.steps != 0

    def fine_tune(
        self,
        model: Model,
        rate_share: float,
        kernel: KernelMaker = Kernel,
        part: Part = WHOLE,
        through_rounding: bool = False,
        multipliers: Mapping[str, float] | None = None,
    ) -> Model:
        """Trains a compressed model back toward the float one, at a share of the usual rate."""
        if not self.trains:
            network = Network(model, kernel)
            network.advance(1.0)
            return network.model()
        recipe = replace(self.recipe.for_trained(), rate=self.recipe.rate * rate_share, weight_decay=0.0)
        recipe = replace(recipe, seed=recipe.seed + 1000 * self.turn + part.number)
        if through_rounding and recipe.optimizer == "soap":  # It moves far where the loss is flat before rounding.
            recipe = replace(recipe, optimizer="adam")
        model = self.equalise(model) if kernel is Kernel else model  # Other kernels hold values that must stay.
        return self.train(model, recipe, part, kernel=kernel, teacher=self.teacher, multipliers=multipliers or {})

    def train(self, model: Model, recipe: Recipe, part: Part = WHOLE, **more: Any) -> Model:
        """Runs the loop for a part of this round's time. `more` are the other fields of its `Job`."""
        steps, seconds = self.length
        steps = self.store.steps if steps is None and part.number else steps
        recipe = replace(recipe, warmup=max(2, recipe.warmup // part.of))
        job = Job(
            model,
            recipe,
            steps and -(-steps // part.of),
            seconds / part.of,
            hard_examples=self.hard_examples,
            standards=standards(model, self.examples(PICTURES)) if is_standardised(model) else None,
            bfloat16=self.bfloat16,
            **more,
        )
        with closing(Progress(self.stage, self.store, *part, self.score)) as progress:
            model, history = train(job, self.mosaics, self.store.checkpoint(part.number), progress)
        course, record = Course.of(history.losses, history.maps, history.seconds), self.store.record
        record.training = record.training.then(course) if part.number and record.training else course
        return model
