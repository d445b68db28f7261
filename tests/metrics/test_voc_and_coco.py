from pathlib import Path

import numpy as np
import pytest
from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

from compress.data.boxes import Detections
from compress.data.dataset import Dataset, Label, Sample
from compress.data.formats import open_dataset
from compress.errors import InputError
from compress.metrics.scoring import score

CLASSES = ("cat", "dog", "never seen")
A, B, FAR = (0, 0, 10, 10), (20, 0, 30, 10), (50, 50, 60, 60)


def data_of(*pictures):
    samples = tuple(Sample(str(i), Path(), tuple(labels)) for i, labels in enumerate(pictures))
    return Dataset(Path("set"), "voc", "voc_ap", CLASSES, samples)


def score_cats(labels, *boxes):
    """Of one picture, with detections surest first."""
    data, count = data_of(labels), len(boxes)
    return score(data, data.samples, [Detections(np.reshape(boxes, (-1, 4)), np.zeros(count), -np.arange(count))])


def crowded(seed):
    """Objects that overlap each other, a fifth of them difficult."""
    rng = np.random.default_rng(seed)

    def label():
        corner = rng.integers(0, 25, 2)
        return Label(CLASSES[rng.integers(2)], (*corner, *(corner + rng.integers(10, 40, 2))), rng.random() < 0.2)

    return data_of(*([label() for _ in range(rng.integers(8))] for _ in range(40)))


def guesses(data, seed):
    """Near hits, repeats, wrong classes and misses, on whole pixels so that overlaps tie and land on thresholds."""
    rng, found = np.random.default_rng(seed), []
    for place, sample in enumerate(data.samples):
        aims = [(label.box, data.classes.index(label.name)) for label in sample.labels] + [((5, 5, 40, 40), 0)]
        picks = rng.integers(len(aims), size=300 if place == 1 else rng.integers(3 * len(aims)))
        boxes = np.reshape([aims[i][0] for i in picks], (-1, 4))
        error = rng.random(len(picks))
        boxes = (
            boxes + rng.normal(0, 0.2, boxes.shape) * error[:, None] * np.tile(boxes[:, 2:] - boxes[:, :2], 2)
        ).round()
        boxes[:, 2:] = np.maximum(boxes[:, 2:], boxes[:, :2] + 1)
        labels = np.array([aims[i][1] if rng.random() < 0.9 else rng.integers(len(data.classes)) for i in picks], int)
        scores = (rng.random(len(picks)) - error).round(2)
        found.append(Detections(boxes, labels, scores)[np.argsort(-scores, kind="stable")])
    return found


def by_pycocotools(data, found):
    def record(picture, kind, box, **more):
        width, height = float(box[2] - box[0]), float(box[3] - box[1])
        return {
            "image_id": picture,
            "category_id": int(kind),
            "bbox": [*map(float, box[:2]), width, height],
            "area": width * height,
            **more,
        }

    def indexed(records):
        coco = COCO()
        coco.dataset = {
            "images": [{"id": i} for i in range(len(found))],
            "categories": [{"id": i} for i in range(len(data.classes))],
            "annotations": [each | {"id": i} for i, each in enumerate(records, 1)],
        }
        coco.createIndex()
        return coco

    truth = [
        record(i, data.classes.index(label.name), label.box, iscrowd=int(label.difficult))
        for i, sample in enumerate(data.samples)
        for label in sample.labels
    ]
    results = [
        record(i, kind, box, score=float(sure))
        for i, each in enumerate(found)
        for box, kind, sure in zip(each.boxes, each.labels, each.scores, strict=True)
    ]
    match_detections = COCOeval(indexed(truth), indexed(results), "bbox")
    match_detections.params.areaRng, match_detections.params.maxDets = match_detections.params.areaRng[:1], [100]
    match_detections.evaluate()
    match_detections.accumulate()
    return 100 * match_detections.eval["precision"][match_detections.eval["precision"] >= 0].mean()


def by_vocs_rules(data, found, name):
    """One detection at a time, as the VOC paper describes it, in pixels counted from 1: all points, and 11."""

    def overlap(a, b):
        a, b = np.add(a, (1, 1, 0, 0)), np.add(b, (1, 1, 0, 0))
        shared = np.maximum(np.minimum(a[2:], b[2:]) - np.maximum(a[:2], b[:2]) + 1, 0).prod()
        return shared / ((a[2:] - a[:2] + 1).prod() + (b[2:] - b[:2] + 1).prod() - shared)

    objects = [[label for label in sample.labels if label.name == name] for sample in data.samples]
    ours = [each[each.labels == data.classes.index(name)] for each in found]
    ranked = [(sure, i, box) for i, each in enumerate(ours) for sure, box in zip(each.scores, each.boxes, strict=True)]
    taken, hits = set(), []
    for _, i, box in sorted(ranked, key=lambda each: -each[0]):
        overlaps = [overlap(box, label.box) for label in objects[i]]
        if max(overlaps, default=0) < 0.5:
            hits.append(False)
        elif not objects[i][best := np.argmax(overlaps)].difficult:
            hits.append((i, best) not in taken)
            taken.add((i, best))
    recall = np.cumsum(hits) / sum(not label.difficult for labels in objects for label in labels)
    precision = np.cumsum(hits) / np.arange(1, len(hits) + 1)
    area = sum(step * precision[i:].max() for i, step in enumerate(np.diff(recall, prepend=0)))
    return 100 * area, 100 * np.mean([precision[recall >= tenth / 10].max(initial=0) for tenth in range(11)])


def assert_agreement(data, found):
    ours = score(data, data.samples, found)
    theirs = np.array([by_vocs_rules(data, found, name) for name in ours["ap"]])
    assert 5 < ours["map_coco"] < ours["map"] < 95
    assert list(ours["ap"].values()) == pytest.approx(theirs[:, 0], abs=1e-6)
    assert (ours["map"], ours["map_11"]) == pytest.approx(theirs.mean(0), abs=1e-6)
    assert ours["map_coco"] == pytest.approx(by_pycocotools(data, found), abs=1e-6)


@pytest.mark.parametrize("seed", range(4))
def test_agreement_with_pycocotools_and_vocs_rules_on_crowded_pictures(seed):
    assert_agreement(data := crowded(seed), guesses(data, seed))


def test_agreement_on_vocs_own_labels(shared):
    assert_agreement(data := open_dataset(shared / "data" / "voc-small"), guesses(data, 0))


def test_figures_worked_by_hand():
    scores = score_cats([Label("cat", A), Label("cat", B)], A, FAR, B)
    assert scores["ap"] == {"cat": pytest.approx(100 * (1 + 2 / 3) / 2)}  # Classes with no object stay out.
    assert scores["map_11"] == pytest.approx(100 * (6 + 5 * 2 / 3) / 11)
    assert scores["map_coco"] == pytest.approx(100 * (51 + 50 * 2 / 3) / 101)


@pytest.mark.parametrize("other", [Label("cat", B, difficult=True), Label("DontCare", (15, 0, 99, 40))])
def test_a_difficult_object_or_unlabelled_region_is_neither_found_nor_missed(other):
    for boxes in ([A], [B, B, A]):
        scores = score_cats([Label("cat", A), other], *boxes)
        assert (scores["map"], scores["map_coco"]) == (100, 100)


def test_finding_nothing_scores_nothing():
    assert score_cats([Label("cat", A)]) == {"map": 0, "ap": {"cat": 0}, "map_11": 0, "map_coco": 0}


def test_pictures_with_nothing_to_find_are_refused():
    with pytest.raises(InputError, match="hold no cat"):
        score_cats([], A)
