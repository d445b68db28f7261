"""How fast this machine is at each kind of work that a run does, from trials of about two seconds in all."""

import math
import time
import zlib
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from compress.data.pictures import read_picture
from compress.graph.forward import forward
from compress.lite.runner import cores, latencies_ms
from compress.stages.plan import Plan
from compress.stages.runner import calibration_of

_PICTURES, _BATCH_PIXELS, _SIDE = 6, 600_000, 1024
_TRIAL_SECONDS = 0.15  # Shorter ones would not notice that the core is shared.


class Timings(NamedTuple):
    """In seconds."""

    serial: float  # to deflate a million rounded weights: the unit for all work that takes one core
    multiply_add: float  # in a large product of matrices
    pixel: float  # through the model in TensorFlow
    example: float  # to make one from pictures that are decoded already
    decoding: float  # a picture
    float_file: float  # on a picture, with every core at work
    int8_file: float


def timings_of(plan: Plan) -> Timings:
    model, calibration, rng = plan.start.model, calibration_of(plan), np.random.default_rng(0)
    count = min(max(_BATCH_PIXELS // math.prod(plan.crop_size), 2), 8)
    examples, samples = calibration.examples(count), plan.train.samples[:_PICTURES]
    weights, matrix = rng.laplace(0, 1.2, 30_000).astype(np.int8).tobytes(), rng.random((_SIDE, _SIDE), np.float32)
    forward(model, examples)
    files = [plan.file(model), plan.file(calibration.in_int8(model, 2))]
    return Timings(
        _seconds(lambda: zlib.compress(weights, 9)) * 1e6 / len(weights),
        _seconds(lambda: matrix @ matrix) / _SIDE**3,
        _seconds(lambda: forward(model, examples)) / examples[..., 0].size,
        _seconds(lambda: calibration.examples(count)) / count,
        _seconds(lambda: [plan.framing.pixels(read_picture(each.path)) for each in samples]) / len(samples),
        *(each / 1000 / cores() for each in latencies_ms(files, 1, 3)),
    )


def _seconds(work: Callable[[], object]) -> float:
    start, times = time.perf_counter(), 0
    while not times or time.perf_counter() - start < _TRIAL_SECONDS:
        work()
        times += 1
    return (time.perf_counter() - start) / times
