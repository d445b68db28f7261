import numpy as np

from compress.data.boxes import Detections
from compress.data.mosaic import HardExamples, Spots
from compress.data.splits import select
from compress.training.hard_examples import hard_examples_in
from compress.training.recipe import Augmentation


def test_missed_objects_and_sure_false_alarms_weigh_most(scene_data):
    samples = select(scene_data, "val")
    found = [
        Detections(boxes, labels, np.full(len(labels), 0.8))
        for boxes, labels in (s.objects(scene_data.classes) for s in samples)
    ]
    kind = found[0].labels[0]
    found[0] = Detections(np.array([[0, 0, 3, 3.0], [5, 0, 8, 3]]), np.array([kind, kind]), np.array([0.9, 0.1]))
    objects, alarms = hard_examples_in(scene_data, samples, found)
    labels = np.concatenate([sample.objects(scene_data.classes)[1] for sample in samples])
    missed, seen = (objects.weight[(labels == kind) & side] for side in (objects.picture == 0, objects.picture > 0))
    assert missed.min() > 4 * seen.max()
    assert alarms.boxes.tolist() == [[0, 0, 3, 3]]  # The other scores below every right detection, and costs no AP.


def test_windows_go_where_the_hard_examples_are(mosaics, scene_data):
    boxes, labels = select(scene_data, "train")[7].objects(scene_data.classes)
    nowhere = Spots(np.zeros(0, int), np.zeros((0, 4)), np.zeros(0))
    aimed = mosaics.dwelling_on(HardExamples(Spots(np.array([7]), boxes[:1], np.ones(1)), nowhere))
    how = Augmentation(context=0, background=0, zoom=1)
    for seed in range(5):
        assert aimed.example(how, np.random.default_rng(seed)).labels.tolist() == labels.tolist()
    assert any(mosaics.example(how, np.random.default_rng(i)).labels.tolist() != labels.tolist() for i in range(5))
