"""Slimming and quantizing in one call."""

from collections.abc import Callable
from functools import partial

from compress.budget.bench import Bench
from compress.budget.limits import QUANTIZE_TIME, SLIM_TIME, Budget, Length
from compress.budget.quantizing import quantize
from compress.budget.slimming import slim
from compress.data.dataset import Dataset
from compress.data.fitting import Shapes
from compress.data.mosaic import Mosaics
from compress.data.splits import has_objects, training_samples
from compress.errors import InputError
from compress.lite.export import export
from compress.lite.inspection import download_bytes
from compress.models.detector import Detector
from compress.training.recipe import Augmentation, Recipe


def compressed(
    detector: Detector,
    data: Dataset,
    *,
    max_size: int | None = None,
    max_drop: float | None = None,
    max_latency: float | None = None,
    speedup: float = 1.0,
    bits: int = 6,
    minutes: float = 0.0,
    train_split: str = "train",
    tune_split: str | None = None,
) -> Detector:
    """The detector within these budgets, which are `squeezedet run`'s: in bytes, points of mAP and milliseconds."""
    if minutes < 0 or not 2 <= bits <= 8:
        raise InputError(f"minutes={minutes}, bits={bits}: give 0 minutes or more, and from 2 to 8 bits.")
    result = detector.with_weights({})
    bench = benches(result, data, Budget(max_size, max_drop, max_latency, speedup, bits), train_split, tune_split)
    for turn, (stage, share) in enumerate(((slim, SLIM_TIME), (quantize, QUANTIZE_TIME)), 1):
        result = stage(result, bench(length=Length.of(60 * minutes * share / (SLIM_TIME + QUANTIZE_TIME)), turn=turn))
    if max_size is not None and (size := download_bytes(export(result))) > max_size:
        raise InputError(f"max_size={max_size}: the smallest that this detector gets is {size} bytes. Allow that many.")
    return result


def benches(
    full: Detector, data: Dataset, budget: Budget, train_split: str = "train", tune_split: str | None = None
) -> Callable[..., Bench]:
    """Makes a bench with the default recipe, given its `length` and `turn`."""
    about = full.description
    ordered = data.in_order_of(about.classes)
    if ordered is None:
        raise InputError(
            f"{data.root} has the classes {', '.join(data.classes[:8])}, but the detector finds "
            f"{', '.join(about.classes[:8])}. Load the data with the detector's classes."
        )
    train, tune = training_samples(ordered, train_split, tune_split)
    if not has_objects(train, ordered):
        raise InputError(f"{data.root}: {train_split} has no {', '.join(about.classes[:8])}. Name another train_split.")
    return partial(
        Bench,
        full=full,
        data=ordered,
        train_samples=train,
        tune_samples=tune,
        mosaics=Mosaics(train, ordered.classes, about.input_size),
        recipe=Recipe(augmentation=Augmentation(canvas=Shapes(train, ordered.classes).crop_size(full))),
        budget=budget,
    )
