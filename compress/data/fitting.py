"""The input size, anchors and training picture size that suit a data set."""

from collections.abc import Sequence

import numpy as np

from compress.data.anchors import fit_anchors
from compress.data.boxes import sizes
from compress.data.dataset import IGNORED, Sample
from compress.data.pictures import Size, picture_size

_SMALL_OBJECT = 36  # pixels: two cells of the head and a little more
_FEWEST_PIXELS, _MOST_PIXELS = 256 * 256, 1248 * 384
_CROP = (448, 224)


class Shapes:
    """The sizes of a set's pictures and objects."""

    def __init__(self, samples: Sequence[Sample], classes: Sequence[str]) -> None:
        self._pictures = np.array([picture_size(sample.path) for sample in samples], float)
        objects = [sample.objects(classes) for sample in samples]
        shares = np.concatenate([sizes(boxes) / size for (boxes, _), size in zip(objects, self._pictures, strict=True)])
        labels = np.concatenate([labels for _, labels in objects])
        self.most_objects = max(int((labels != IGNORED).sum()) for _, labels in objects)
        self._shares, self._labels = shares[labels != IGNORED], labels[labels != IGNORED]

    def input_size(self, stride: int) -> Size:
        """The typical picture, scaled down for as long as nine objects in ten stay easy to see."""
        typical = np.median(self._pictures, 0)
        small = np.quantile(np.sqrt((self._shares * typical).prod(1)), 0.1)
        pixels = np.clip(typical.prod() * (_SMALL_OBJECT / max(small, 1)) ** 2, _FEWEST_PIXELS, _MOST_PIXELS)
        return _whole(typical * min(1, np.sqrt(pixels / typical.prod())), stride)

    def anchors(self, input_size: Size, count: int = 9) -> tuple[tuple[float, float], ...]:
        """Fitted with rare classes weighted up, as training draws them."""
        weight = np.bincount(self._labels)[self._labels] ** -0.5
        drawn = np.random.default_rng(0).choice(self._shares, 5000, p=weight / weight.sum())
        return fit_anchors(drawn * input_size, count)

    def crop_size(self, input_size: Size, stride: int) -> Size:
        """Large enough for nearly every object, and no larger than the input."""
        large = np.quantile(self._shares * input_size, 0.95, axis=0) * 1.2
        return _whole(np.minimum(np.maximum(large, _CROP), input_size), stride)


def _whole(size: np.ndarray, stride: int) -> Size:
    width, height = np.maximum(np.ceil(size / stride - 0.01), 2).astype(int) * stride
    return int(width), int(height)
