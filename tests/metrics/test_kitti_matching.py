"""The matching of all pictures and thresholds at once, against the kit's rules followed one step at a time."""

import numpy as np
import pytest

from compress.data.boxes import covered, iou
from compress.data.dataset import DONT_CARE, LOOKALIKES
from compress.metrics.kitti import DIFFICULTIES, kitti_ap, min_iou
from tests.metrics.crowds import crowd


def match(sample, found, index, name, level, threshold=None):
    """One picture's count of objects, scores of right detections, and count of wrong ones."""
    small = found.boxes[:, 3] - found.boxes[:, 1] < level.min_height
    free = [
        i for i in range(len(found)) if (small[i] or found.labels[i] == index) and found.scores[i] >= (threshold or 0)
    ]
    objects, right = 0, []
    for label, box in zip(sample.labels, sample.boxes(), strict=True):
        if label.name in (name, LOOKALIKES[name]):
            counts = (
                label.name == name and box[3] - box[1] > level.min_height and label.occlusion <= level.max_occlusion
            )
            objects, fit = objects + counts, iou(box, found.boxes)
            if options := [i for i in free if fit[i] > min_iou(name)]:
                appeal = found.scores if threshold is None else fit * ~small
                free.remove(taken := max(options, key=appeal.__getitem__))
                right += [found.scores[taken]] * bool(counts and not small[taken])
    regions = sample.boxes()[[label.name == DONT_CARE for label in sample.labels]]
    return objects, right, sum(not (small[i] or (covered(found.boxes[i], regions) > min_iou(name)).any()) for i in free)


def plain_ap(data, found, *cell):
    def totals(threshold=None):
        each = [match(*pair, *cell, threshold) for pair in zip(data.samples, found, strict=True)]
        objects, right, wrong = zip(*each, strict=True)
        return sum(objects), sorted(np.concatenate(right), reverse=True), sum(wrong)

    (objects, hits, _), recall, precision = totals(), 0.0, []
    for rank, hit in enumerate(hits, 1):
        if rank == len(hits) or (rank + 1) / objects - recall >= recall - rank / objects:
            _, right, wrong = totals(hit)
            precision.append(len(right) / max(1, len(right) + wrong))
            recall += 1 / 40
    return 100 * np.mean([max(precision[step:], default=0) for step in range(1, 41)])


@pytest.mark.parametrize(("seed", "pictures", "decimals"), [(0, 60, 9), (1, 20, 1), (2, 3, 9)])
def test_ap_equals_the_plain_route(seed, pictures, decimals):
    data, found = crowd("kitti_ap11", seed, pictures, decimals)
    _, at_40 = kitti_ap(data.samples, found, data.classes)
    for index, name in enumerate(data.classes):
        for level in ("easy", "hard"):
            assert at_40[name][level] == pytest.approx(plain_ap(data, found, index, name, DIFFICULTIES[level]))
