from pathlib import Path

import numpy as np
import pytest

from compress.data.boxes import Detections
from compress.data.dataset import Dataset, Label, Sample
from compress.metrics.error_kinds import Outcome, error_kinds, lost_objects, unlabelled
from compress.metrics.matches import Kind, best_threshold, match_detections
from compress.metrics.overlaps import labels_of, overlaps_of
from tests.metrics.crowds import crowd

CLASSES = ("Car", "Pedestrian", "Cyclist")


def at(left, height=50):
    return (left, 0, left + 100, height)


STREET = (
    Label("Car", at(0)),
    Label("Cyclist", at(200, 100), occlusion=1),
    Label("Van", at(400)),
    Label("DontCare", at(600)),
    Label("Truck", at(800)),
    Label("Car", at(1000), difficult=True, occlusion=3),
    Label("Car", at(1200, 30), occlusion=2),
)


def outcome(said, metric="kitti_ap11", threshold=0.5):
    """`said` holds (class, box, score), surest first."""
    data = Dataset(Path(), "kitti", metric, CLASSES, (Sample("street", Path(), STREET),))
    names, boxes, scores = zip(*said, strict=True)
    found = Detections(np.array(boxes, float), np.array([CLASSES.index(name) for name in names]), np.array(scores))
    return Outcome(
        data.samples, CLASSES, match_detections(data, overlaps_of(labels_of(data.samples), [found])), threshold
    )


@pytest.mark.parametrize(
    ("name", "box", "by_kitti", "by_voc"),
    [
        ("Car", at(5), Kind.RIGHT, Kind.RIGHT),
        ("Car", at(25), Kind.BADLY_PLACED, Kind.RIGHT),  # IoU 0.6
        ("Car", at(70), Kind.BADLY_PLACED, Kind.BADLY_PLACED),
        ("Car", at(95), Kind.BACKGROUND, Kind.BACKGROUND),
        ("Pedestrian", at(200, 100), Kind.WRONG_CLASS, Kind.WRONG_CLASS),
        ("Car", at(400), Kind.IGNORED, Kind.WRONG_CLASS),
        ("Car", at(600), Kind.IGNORED, Kind.IGNORED),
        ("Car", at(800), Kind.WRONG_CLASS, Kind.WRONG_CLASS),
        ("Car", at(1000), Kind.IGNORED, Kind.IGNORED),
        ("Car", at(2000, 20), Kind.IGNORED, Kind.BACKGROUND),
    ],
)
def test_a_detection_is_judged_by_the_metrics_own_rules(name, box, by_kitti, by_voc):
    kinds = [outcome([(name, box, 0.9)], metric).matches.kind[0] for metric in ("kitti_ap11", "voc_ap")]
    assert kinds == [by_kitti, by_voc]


def test_errors_are_counted_at_the_threshold_and_grouped():
    said = [("Car", at(5), 0.9), ("Car", at(0), 0.8), ("Pedestrian", at(200, 100), 0.7), ("Car", at(1200, 30), 0.4)]
    errors = error_kinds(outcome(said))
    assert errors["counts"] == dict(missed=2, right=1, wrong_class=1, badly_placed=0, duplicate=1, background=0)  # noqa: C408
    assert errors["confusion"] == {"Car": {"Car": 1}, "Cyclist": {"Pedestrian": 1}}
    assert errors["missed_by"] == {
        "class": {"Car": 1, "Cyclist": 1},
        "size": {"under 40 px high": 1, "50 to 75 px high": 0, "from 75 px high": 1},
        "occlusion": {"fully visible": 0, "partly hidden": 1, "largely hidden": 1},
    }
    (example,) = errors["examples"]["missed"]
    assert (example["label"]["class"], example["detection"]["class"]) == ("Cyclist", "Pedestrian")


def test_lost_objects_are_those_that_only_the_first_model_finds():
    before = outcome([("Car", at(0), 0.9), ("Cyclist", at(200, 100), 0.8)])
    after = outcome([("Car", at(0), 0.9), ("Car", at(1200, 30), 0.6), ("Cyclist", at(200, 100), 0.3)])
    lost = lost_objects(before, after)
    assert (lost["count"], lost["gained"], lost["by"]["class"]) == (1, 1, {"Car": 0, "Cyclist": 1})
    assert lost["examples"][0]["detection"]["score"] == 0.3


def test_only_sure_detections_away_from_every_label_are_possible_labelling_mistakes():
    said = [("Car", at(850), 0.95), ("Car", at(2000), 0.9), ("Car", at(0), 0.8), ("Car", at(3000), 0.7)]
    assert not unlabelled(outcome(said))["examples"]  # It misses two objects of three, and is itself in doubt.
    said[3:3] = [("Cyclist", at(200, 100), 0.8), ("Car", at(1200, 30), 0.8)]
    assert [each["detection"]["box"][0] for each in unlabelled(outcome(said))["examples"]] == [2000]


@pytest.mark.parametrize("metric", ["kitti_ap11", "voc_ap"])
def test_no_threshold_gives_a_better_f1(metric):
    data, found = crowd(metric, 3, decimals=2)
    labels = labels_of(data.samples)

    def f1(threshold):
        matches = match_detections(data, overlaps_of(labels, [each[each.scores >= threshold] for each in found]))
        kept, objects = np.sum(matches.kind != Kind.IGNORED), np.sum(matches.classes >= 0)
        return 2 * np.sum(matches.kind == Kind.RIGHT) / (kept + objects)

    assert f1(best_threshold(match_detections(data, overlaps_of(labels, found)))) == max(
        f1(step / 100) for step in range(101)
    )


def test_there_is_no_threshold_without_a_right_detection():
    assert best_threshold(outcome([("Car", at(2000), 0.9)]).matches) is None
