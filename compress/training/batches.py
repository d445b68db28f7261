"""Training batches. A batch depends only on the seed and the step, so a resumed run sees the same."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import numpy as np

from compress.data.mosaic import Mosaics
from compress.tasks.task import Objective
from compress.training.recipe import Recipe


def batches(
    mosaics: Mosaics, recipe: Recipe, objective: Objective, first_step: int, slots: Sequence[int]
) -> Iterator[tuple[np.ndarray, ...]]:
    """Pixels and then targets, without end, each made while the last is used. `slots` are this worker's places."""

    def make(step: int) -> tuple[np.ndarray, ...]:
        rows = []
        for slot in slots:
            example = mosaics.example(recipe.augmentation, np.random.default_rng([recipe.seed, step, slot]))
            rows.append((example.pixels, *objective.targets(example)))
        return tuple(np.stack(column) for column in zip(*rows, strict=True))

    with ThreadPoolExecutor(1) as maker:
        ahead = maker.submit(make, first_step)
        for step in count(first_step + 1):
            ready, ahead = ahead, maker.submit(make, step)
            yield ready.result()
