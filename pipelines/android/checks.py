"""What must hold of a model before it goes into an app."""

import numpy as np

from compress.errors import InputError
from compress.lite.heads.finished import POSTPROCESS
from compress.lite.inspection import has_finite_weights, operators_of
from compress.lite.interface import Hints
from compress.lite.runner import LiteDetector, load


def checked(file: bytes, name: str, hints: Hints) -> LiteDetector:
    """The detector, if it needs only what LiteRT has, describes itself rightly and gives a finite answer."""
    if custom := [code for code, _ in operators_of(file) if isinstance(code, str) and code != POSTPROCESS]:
        raise InputError(f"{name}: it needs the custom operator {custom[0]}. Export it with built-in operators only.")
    detector = LiteDetector(file, name, hints=hints)
    labels, count = len(detector.classes), detector.interface.class_count
    if count not in (None, labels):
        raise InputError(f"{name}: it has {labels} labels, but finds {count} classes. Export it with a label for each.")
    pixels = np.random.default_rng(0).integers(0, 256, (*detector.input_size[::-1], 3), np.uint8)
    # Activations and suppression can swallow a NaN and leave a model that finds nothing, so the weights are read too.
    if not (has_finite_weights(file) and all(np.isfinite(output).all() for output in detector.answer(pixels))):
        raise InputError(
            f"{name}: NaN or infinity in its weights or its answer. Use one from before training diverged."
        )
    if any(output["dtype"] not in (np.float32, np.uint8, np.int8) for output in load(file, 1).get_output_details()):
        raise InputError(f"{name}: apps need outputs in float32, uint8 or int8. Export it with those.")
    detector.detect(pixels)
    return detector
