"""A labelled set of pictures, the same whatever format it was read from."""

import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np

# KITTI's kit holds a detection neither right nor wrong when it lands on a class that looks like the wanted one.
LOOKALIKES = {"Car": "Van", "Pedestrian": "Person_sitting"}
DONT_CARE = "DontCare"
IGNORED = -1  # In place of a class index: neither an object nor background.


def class_index(classes: Sequence[str], name: str) -> int | None:
    """Where `name` is among `classes`: spelt exactly so, or else in another letter case if only one is."""
    if name in classes:
        return classes.index(name)
    folded = [unicodedata.normalize("NFC", each).casefold() for each in (*classes, name)]
    return folded.index(folded[-1]) if folded.count(folded[-1]) == 2 else None


@dataclass(frozen=True, slots=True)
class Label:
    name: str
    box: tuple[float, float, float, float]  # left, top, right, bottom, in the upright picture's pixels
    difficult: bool = False  # VOC's mark, and COCO's crowds: neither found nor missed
    occlusion: int = 0  # KITTI's: 0 none, 1 partly, 2 largely, 3 unknown
    truncation: float = 0.0  # KITTI's: the share outside the picture


@dataclass(frozen=True, slots=True)
class Sample:
    id: str
    path: Path
    labels: tuple[Label, ...]

    def boxes(self) -> np.ndarray:
        return np.array([label.box for label in self.labels], np.float64).reshape(-1, 4)

    def objects(self, classes: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Boxes [n, 4] and class indices [n] to learn from. Other classes are background, and are left out."""
        index = {LOOKALIKES[name]: IGNORED for name in classes if name in LOOKALIKES} | {DONT_CARE: IGNORED}
        index |= {name: i for i, name in enumerate(classes)}
        kept = [i for i, label in enumerate(self.labels) if label.name in index]
        kinds = [IGNORED if self.labels[i].difficult else index[self.labels[i].name] for i in kept]
        return self.boxes()[kept], np.array(kinds, int)


@dataclass(frozen=True)
class Dataset:
    root: Path
    format: str  # a key of summary.FORMAT_NAMES
    metric: str  # "kitti_ap11" or "voc_ap" for boxes, "top1" for a class a picture, "agreement" with no labels
    classes: tuple[str, ...]  # those learnt and scored; samples may hold labels of others
    samples: tuple[Sample, ...]
    splits: Mapping[str, tuple[str, ...]] = field(default_factory=dict)  # name to sample ids
    mended: tuple[str, ...] = ()  # harmless faults that were put right on reading, a line each
    drawn: tuple[str, ...] = ()  # the ids that `train` and `val` were drawn from, if the set has no such splits
    name: str = ""  # for reports

    @property
    def is_kitti(self) -> bool:
        """KITTI itself is split and scored by its published protocol, in which neighbouring frames are no copies."""
        return self.metric == "kitti_ap11"

    @property
    def has_boxes(self) -> bool:
        return self.metric not in ("top1", "agreement")

    def without_labels(self) -> Dataset:
        samples = tuple(replace(sample, labels=()) for sample in self.samples)
        return replace(self, format="pictures", metric="agreement", classes=(), samples=samples)

    def has_objects(self, samples: Iterable[Sample]) -> bool:
        """Whether there is anything to learn or score. With no classes, any picture will do."""
        wanted = set(self.classes)
        return any(
            not wanted or any(label.name in wanted and not label.difficult for label in sample.labels)
            for sample in samples
        )

    def in_order_of(self, classes: Sequence[str]) -> Dataset | None:
        """With these classes in this order, or None unless they are its own, but for any that have no label."""
        places = [class_index(self.classes, name) for name in classes]
        ordered = tuple(self.classes[place] for place in places if place is not None)
        dropped = set(self.classes).difference(ordered)
        if len(set(ordered)) < len(classes):
            return None
        if dropped and any(label.name in dropped for sample in self.samples for label in sample.labels):
            return None
        return replace(self, classes=ordered)
