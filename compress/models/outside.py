"""Another tool's .tflite file as a model: its body, with a task that says what its outputs mean."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from flatbuffers import flexbuffers
from PIL import Image

from compress.errors import InputError
from compress.graph.fusion import fused_activations
from compress.graph.model import NO_LICENCE, Model, Normalisation
from compress.lite.anatomy import Anatomy
from compress.lite.heads import NotADetector
from compress.lite.heads.anchored import AnchoredOutputs
from compress.lite.heads.finished import POSTPROCESS
from compress.lite.heads.yolo import YoloOutputs
from compress.lite.interface import NO_HINTS, Hints, Interface, input_and_labels, interface_of
from compress.lite.picture_input import PictureInput
from compress.lite.runner import LiteModel
from compress.lite.tail import tail_of
from compress.models.converted import as_tflite
from compress.models.weights import MAX_INPUT_PIXELS
from compress.reports.references import exported
from compress.reports.rows import ModelFile
from compress.tasks.outside.task import Anchored, Classifier, DropIn, Yolo

_FEWEST_ANCHORS = 100
_PRUNED = 0.8  # of the weights, at most, are left
_EMPTY_SHARE = 0.98  # of a detector's scores are under a half, in a picture of nothing


def outside_model(original: ModelFile) -> Model:
    """Only once we compute each of its operators as LiteRT does."""
    try:
        anatomy = Anatomy(original.content)
        if np.prod(anatomy.layout.size) > MAX_INPUT_PIXELS:
            raise InputError(f"its input is past the limit of {MAX_INPUT_PIXELS:,} pixels. Export it smaller.")
    except InputError as error:
        raise InputError(f"{original.file}: {error}") from None
    picture, labels = input_and_labels(original.content, original.file, original.hints)
    pixels, interface = [_clouds(picture.size, seed) for seed in range(2)], detector_interface(original)
    from compress.lite.fidelity import check_forward  # TensorFlow, only now that the file is known to be good

    try:
        check_forward(anatomy, list(map(picture.tensor, pixels)))
    except InputError as error:
        raise InputError(f"{original.file}: {error}") from None
    common: dict[str, Any] = {"shell": anatomy.shell, "joints": anatomy.joints}
    answer = LiteModel(original.content, picture, original.file).answer(pixels[0])
    task = _detector(anatomy, interface, common) if interface else _by_answer(answer, bool(labels), common)
    model = replace(anatomy.body, task=task or DropIn(**common), normalisation=_normalisation(picture))
    if not _computes_in_8_bits(model):
        model = replace(model, ranges={})
    return replace(model, architecture="outside", licence=interface.licence if interface else NO_LICENCE)


def original_at(path: Path, hints: Hints = NO_HINTS, input_size: tuple[int, int] | None = None) -> ModelFile:
    """A .tflite file as it is, or a Keras model or a SavedModel as the converter gives it."""
    return ModelFile("original", str(path), as_tflite(path, input_size), hints=hints, path=path)


def as_original(model: Model, name: str, hints: Hints = NO_HINTS) -> ModelFile:
    """A drop-in's weights as a file to start from again. They know the input's range, which the file may not."""
    mean, std, _ = model.normalisation
    low, high = ((np.array([0, 255]) - np.mean(mean)) / np.mean(std)).tolist()
    hints = replace(hints, input_range=hints.input_range or (low, high))
    return ModelFile("original", name, exported(model), hints=hints)


def is_pruned(model: Model) -> bool:
    """Whether a float model's channels, though alive, are full of zeros."""
    alive = [kernel[..., kernel.any((0, 1, 2))] for kernel in model.kernels.values()]
    return not model.scales and sum(map(np.count_nonzero, alive)) < _PRUNED * sum(kernel.size for kernel in alive)


def detector_interface(original: ModelFile) -> Interface | None:
    with suppress(NotADetector):
        return interface_of(original.content, original.file, original.hints)
    return None


def _computes_in_8_bits(model: Model) -> bool:
    """A float model may have an 8-bit input, output or operator here and there."""
    fused = fused_activations(model)
    return all(fused.get(layer.name, layer).name in model.ranges for layer in model.layers)


def _clouds(size: tuple[int, int], seed: int) -> np.ndarray:
    """A picture of nothing, with detail at every scale as a photograph has."""
    rng = np.random.default_rng(seed)
    noises = (Image.fromarray(rng.integers(0, 256, (side, side, 3), np.uint8)) for side in (3, 9, 27, 81))
    mean = np.mean([np.asarray(noise.resize(size)) for noise in noises], 0)
    return np.clip(2 * mean - 128, 0, 255).astype(np.uint8)


def _normalisation(picture: PictureInput) -> Normalisation:
    scale, zero = picture.quantization
    mean, std = picture.normalisation or (np.array(zero), np.array(1 / (scale or 1)))
    mean, std = (np.resize(part, 1 if picture.grey else 3).astype(float) for part in (mean, std))
    return Normalisation(tuple(mean.tolist()), tuple(std.tolist()))


def _detector(anatomy: Anatomy, interface: Interface, common: dict[str, Any]) -> DropIn | None:
    decoder, tail = interface.decoder, tail_of(anatomy.shell)
    whole = tail.ends == list(tail.model.outputs)
    if isinstance(decoder, YoloOutputs) and whole:
        return Yolo(head=decoder, **common)
    if isinstance(decoder, AnchoredOutputs) and whole:
        units = tuple(decoder.scales[[1, 0, 3, 2]].tolist())
        return Anchored(scores_at=decoder.outputs[1], logits=decoder.sigmoid, units=units, **common)
    for operator in tail.stored.operators:
        if operator.code == POSTPROCESS and len(tail.ends) == 2:
            options = flexbuffers.Loads(operator.entry.customOptions.tobytes())
            boxes, scores = (tail.stored.shape(index)[-1] for index in operator.inputs[:2])
            units = tuple(np.resize([options[f"{side}_scale"] for side in "yxhw"], boxes).astype(float).tolist())
            return Anchored(scores_at=1, background=scores - options["num_classes"], units=units, **common)
    return None


def _by_answer(answer: list[np.ndarray], labelled: bool, common: dict[str, Any]) -> DropIn | None:
    """By the shapes of its outputs, and their values for a picture of nothing."""
    tail, first = tail_of(common["shell"]), answer[0]
    if tail.ends != list(tail.model.outputs) or len(tail.ends) != len(answer):
        return None
    shares = [bool(each.min() >= 0 and each.max() <= 1) for each in answer]
    if len(answer) == 1 and first.size == first.shape[-1] > 1:
        sums_to_one = shares[0] and abs(first.sum() - 1) < 0.5  # Small probabilities round to 0 in int8.
        return Classifier(logits=not shares[0], **common) if labelled or sums_to_one else None
    if [each.ndim for each in answer] == [3, 3] and first.shape[1] == answer[1].shape[1] >= _FEWEST_ANCHORS:
        low = [bool(np.mean(each < 0.5 * share) > _EMPTY_SHARE) for each, share in zip(answer, shares, strict=True)]
        if low.count(True) == 1:
            return Anchored(scores_at=low.index(True), logits=not shares[low.index(True)], **common)
    return None
