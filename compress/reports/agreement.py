"""Running another tool's model and its drop-ins on pictures: how far they agree, and a classifier's top-1."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from compress.data.boxes import Detections
from compress.data.dataset import Dataset, Sample, class_index
from compress.data.pictures import read_picture
from compress.errors import InputError
from compress.lite.interface import input_and_labels
from compress.lite.picture_input import Framing
from compress.lite.runner import LiteModel, cores
from compress.metrics import agreement as metrics
from compress.metrics.scoring import class_map, fine_map, score
from compress.models.outside import detector_interface
from compress.reports.detections import Pictures
from compress.reports.rows import ModelFile
from compress.reports.tables import Row
from compress.system.progress import bar
from compress.tasks.outside.task import Anchored, Classifier, DropIn

MOST_DIFFERENT = 8  # pictures that a report shows
_MOST_SHOWN = 10  # answers in each


class Comparison(NamedTuple):
    agreement: float
    gaps: Sequence[float]  # how far it is from the original in each picture
    shown: Callable[[int], Row] = lambda _: {}  # what both say of a picture
    top1: float | None = None
    sure_score: float | None = None  # from which the original's detections stand for objects

    def row(self, samples: Sequence[Sample]) -> Row:
        worst = [i for i in np.argsort(self.gaps, kind="stable")[::-1][:MOST_DIFFERENT].tolist() if self.gaps[i] > 0]
        row = {"agreement": self.agreement, "differences": [{"picture": samples[i].id} | self.shown(i) for i in worst]}
        more = {"top1": self.top1, "sure_score": self.sure_score}
        return row | {key: value for key, value in more.items() if value is not None}


def meaning_of(task: DropIn, original: ModelFile) -> str:
    """What agreement is, for this kind of model."""
    if detector_interface(original) or isinstance(task, Anchored):
        return "a file's average precision, with the original's sure detections as the labels"
    if isinstance(task, Classifier):
        return "the share of pictures in which a file's best class is the original's"
    return (
        "100 less the error of a file's outputs, in percent of their spread, or the share of them that are equal if "
        "they are classes"
    )


def score_of(task: DropIn, file: bytes, pictures: Pictures) -> float:
    """mAP or top-1 if the pictures have labels, and otherwise agreement."""
    assert pictures.original
    model = replace(pictures.original, name="model", content=file)
    if pictures.data.has_boxes:
        return fine_map(score(pictures.data, pictures.samples, pictures.found_by([model])[0]))
    (comparison,) = comparisons(task, [model], pictures)
    return comparison.agreement if comparison.top1 is None else comparison.top1


def comparisons(task: DropIn, models: Sequence[ModelFile], pictures: Pictures) -> list[Comparison]:
    """Of each model with the pictures' `original`."""
    assert pictures.original
    files = [pictures.original, *models]
    if interface := detector_interface(pictures.original):
        theirs, *others = pictures.as_found_by(files)
        theirs = [each[np.isin(each.labels, task.kept)] for each in theirs] if task.kept else theirs
        others = [[each[np.isin(each.labels, task.kept)] for each in own] for own in others] if task.kept else others
        return [_of_boxes(ours, theirs, interface.labels) for ours in others]
    if isinstance(task, Classifier):
        return _of_classes(task, files, pictures)
    if isinstance(task, Anchored):

        def paired(ours: list[np.ndarray], theirs: list[np.ndarray]) -> metrics.Pairing:
            return metrics.paired_anchors(
                *((task.scores(each, np)[0], task.values(each)[0]) for each in (ours, theirs))
            )

        pairings = _answers(files, pictures, paired)
        return list(map(_of_pairings, pairings))
    errors = _answers(files, pictures, metrics.relative_error)
    return [Comparison(100 * (1 - float(np.mean(each))), each) for each in errors]


def _answers(files: Sequence[ModelFile], pictures: Pictures, compare: Callable[..., Any]) -> list[Sequence[Any]]:
    """For each file but the first, and for each picture: `compare` of its outputs and the first's."""
    picture, _ = input_and_labels(files[0].content, files[0].file, files[0].hints)
    models = {file.content: LiteModel(file.content, picture, file.file) for file in files}

    def look_at(sample: Sample) -> list[Any]:
        pixels = Framing(picture.size).pixels(read_picture(sample.path))
        answers = {content: model.answer(pixels) for content, model in models.items()}
        return [compare(answers[file.content], answers[files[0].content]) for file in files[1:]]

    with ThreadPoolExecutor(cores()) as pool:
        rows = bar(f"scoring {Path(pictures.name).name}", pool.map(look_at, pictures.samples), len(pictures.samples))
        return list(zip(*rows, strict=True))


def _of_pairings(pairings: Sequence[metrics.Pairing]) -> Comparison:
    agreement, gaps = metrics.detection_agreement(pairings), metrics.detection_gaps(pairings)
    return Comparison(agreement, gaps, sure_score=round(metrics.sure_score(pairings), 3))


def _of_boxes(ours: Sequence[Detections], theirs: Sequence[Detections], labels: Sequence[str]) -> Comparison:
    pairings = list(map(metrics.paired_boxes, ours, theirs, strict=True))
    sure = metrics.sure_score(pairings)

    def listed(found: Detections) -> list[Row]:
        found = found[found.scores >= sure][:_MOST_SHOWN]
        rows = zip(found.labels.tolist(), found.scores.tolist(), found.boxes.round(1).tolist(), strict=True)
        return [{"class": labels[label], "score": round(score, 3), "box": box} for label, score, box in rows]

    def shown(picture: int) -> Row:
        return {"original": listed(theirs[picture]), "model": listed(ours[picture])}

    return _of_pairings(pairings)._replace(shown=shown)


def _of_classes(task: Classifier, files: Sequence[ModelFile], pictures: Pictures) -> list[Comparison]:
    names, data = class_names(files[0]), pictures.data
    among = np.array(task.kept or range(len(names)))

    def both(*answers: list[np.ndarray]) -> np.ndarray:
        return np.stack([task.scores(each, np)[0, among] for each in answers])

    def comparison(rows: Sequence[np.ndarray]) -> Comparison:
        scores = np.stack(rows, 1)  # [ours and theirs, pictures, classes]
        best, every = scores.argmax(2), np.arange(len(rows))

        def shown(picture: int) -> Row:
            said = (
                [{"class": names[among[own[picture].argmax()]], "score": round(float(own[picture].max()), 3)}]
                for own in scores
            )
            return dict(zip(("model", "original"), said, strict=True))

        same, top1 = scores[1, every, best[0]] == scores[1].max(1), None  # Either side of the original's tie will do.
        if data.metric == "top1":
            wanted = np.array([_class_of(sample, data) for sample in pictures.samples])
            top1 = 100 * float(np.mean((folder_map(files[0], data)[among[best[0]]] == wanted)[wanted >= 0]))
        return Comparison(100 * float(same.mean()), np.abs(scores[0] - scores[1]).sum(1).tolist(), shown, top1)

    return list(map(comparison, _answers(files, pictures, both)))


def _class_of(sample: Sample, data: Dataset) -> int:
    index = class_index(data.classes, sample.labels[0].name)
    return -1 if index is None else index


def class_names(classifier: ModelFile) -> tuple[str, ...]:
    """Its labels, or with none the classes' numbers."""
    picture, labels = input_and_labels(classifier.content, classifier.file, classifier.hints)
    (output,) = LiteModel(classifier.content, picture).answer(np.zeros((*picture.size[::-1], 3), np.uint8))
    if labels and len(labels) != output.size:
        raise InputError(
            f"{classifier.file}: it has {output.size} classes, but {len(labels)} names. Name each, in order."
        )
    return labels or tuple(map(str, range(output.size)))


def folder_map(classifier: ModelFile, data: Dataset) -> np.ndarray:
    """For each of a classifier's classes, the data's of that name, or -1."""
    return class_map(class_names(classifier), data)
