"""Seeded splits in which objects and detections crowd each other, so that every rule of matching comes into play."""

from pathlib import Path

import numpy as np

from compress.data.boxes import Detections
from compress.data.dataset import Dataset, Label, Sample

_NAMES, _ODDS = ("Car", "Pedestrian", "Van", "Truck", "DontCare"), (0.5, 0.3, 0.1, 0.07, 0.03)


def crowd(metric, seed, pictures=25, decimals=9):
    """A data set, and detections on it. Few `decimals` make scores tie, as an int8 model's do."""
    rng, samples, found = np.random.default_rng(seed), [], []

    def boxes(count):
        return np.array([0, 0, 40, 34]) + rng.uniform(-1, 1, (count, 4)) * [8, 8, 8, 12]

    for number in range(pictures):
        labels = [
            Label(str(rng.choice(_NAMES, p=_ODDS)), tuple(box), rng.random() < 0.1, int(rng.integers(4)))
            for box in boxes(rng.integers(7))
        ]
        samples.append(Sample(str(number), Path(), tuple(labels)))
        scores = np.sort(rng.random(rng.integers(9)).round(decimals))[::-1]
        found.append(Detections(boxes(len(scores)), rng.integers(2, size=len(scores)), scores))
    return Dataset(Path(), "kitti", metric, _NAMES[:2], tuple(samples)), found
