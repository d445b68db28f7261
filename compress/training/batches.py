"""Training batches through tf.data. A batch depends only on the seed and the step, so a resumed run sees the same."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

import numpy as np

from compress.data.mosaic import Mosaics
from compress.system.framework import tf
from compress.training.recipe import Recipe


def batches(
    mosaics: Mosaics,
    recipe: Recipe,
    assign: Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]],
    first_step: int,
    slots: Sequence[int],
) -> Iterator[tuple[tf.Tensor, ...]]:
    """(pixels, anchor labels, anchor boxes) without end. `slots` are this worker's places in each batch."""

    def make(step: int) -> tuple[np.ndarray, ...]:
        rows = []
        for slot in slots:
            example = mosaics.example(recipe.augmentation, np.random.default_rng([recipe.seed, step, slot]))
            rows.append((example.pixels, *assign(example.boxes, example.labels)))
        return tuple(np.stack(column) for column in zip(*rows, strict=True))

    # Python makes the next batch ahead, not Dataset.prefetch: closing an iterator holds the GIL while it waits for its
    # threads, and hangs if one of them is running Python.
    maker = ThreadPoolExecutor(1)
    ahead: dict[int, Future] = {first_step: maker.submit(make, first_step)}
    specs = [tf.TensorSpec(array.shape, array.dtype) for array in ahead[first_step].result()]
    failures: list[BaseException] = []

    def take(step: int) -> tuple[np.ndarray, ...]:
        try:
            ahead[step + 1] = maker.submit(make, step + 1)
            return ahead.pop(step).result()
        except BaseException as error:  # tf.data would wrap it, and hide a Ctrl-C or a message for the user.
            failures.append(error)
            return tuple(np.zeros(spec.shape, spec.dtype.as_numpy_dtype) for spec in specs)

    def load(step: tf.Tensor) -> tuple[tf.Tensor, ...]:
        arrays = tf.numpy_function(take, [step], [spec.dtype for spec in specs])
        return tuple(tf.ensure_shape(array, spec.shape) for array, spec in zip(arrays, specs, strict=True))

    options = tf.data.Options()
    options.autotune.enabled = False
    options.experimental_optimization.apply_default_optimizations = False
    for batch in tf.data.Dataset.counter(first_step).map(load).with_options(options):
        if failures:
            raise failures[0]
        yield batch
