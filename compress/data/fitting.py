"""The input size, anchors and training picture size that suit a data set."""

from collections.abc import Sequence

import numpy as np

from compress.data.anchors import fit_anchors
from compress.data.boxes import sizes
from compress.data.dataset import IGNORED, Sample
from compress.data.pictures import Size, picture_size

# Each is for a model with one head at stride 16, and then for one that can have another at stride 8.
_SMALL_OBJECT = 36, 18  # pixels: two cells of the finest head and a little more
_MOST_SCALE = 1, 2  # how far a picture may be enlarged for their sake
_CROP = (448, 224), (320, 256)

_ALIKE_SHAPES, _MOST = 0.15, 0.6  # how far aspect ratios may differ, and a share of the pictures
_FINE_OBJECT = 40  # pixels, below which an object is for stride 8
_FINE_SHARE = 0.2  # of the objects, from which stride 8 gets a head
_FEWEST_PIXELS, _MOST_PIXELS = 256 * 256, 1248 * 384


class Shapes:
    """The sizes of a set's pictures and objects."""

    def __init__(self, samples: Sequence[Sample], classes: Sequence[str]) -> None:
        self._pictures = np.array([picture_size(sample.path) for sample in samples], float)
        objects = [sample.objects(classes) for sample in samples]
        shares = np.concatenate([sizes(boxes) / size for (boxes, _), size in zip(objects, self._pictures, strict=True)])
        labels = np.concatenate([labels for _, labels in objects])
        self.most_objects = max(int((labels != IGNORED).sum()) for _, labels in objects)
        self._shares, self._labels = shares[labels != IGNORED], labels[labels != IGNORED]

    def input_size(self, stride: int, has_scales: bool = False) -> Size:
        """The typical picture, scaled so that nine objects in ten are just easy to see."""
        typical = np.median(self._pictures, 0)
        alike = np.abs(np.diff(np.log(self._pictures / typical))) < _ALIKE_SHAPES
        if has_scales and alike.mean() < _MOST:  # With no usual shape, one between them all distorts least.
            typical = np.exp(np.log(self._pictures).mean(0))
        small = np.quantile(_sides(self._shares * typical), 0.1)
        wanted = min(_SMALL_OBJECT[has_scales] / max(small, 1), _MOST_SCALE[has_scales])
        least, most = (np.sqrt(pixels / typical.prod()) for pixels in (_FEWEST_PIXELS, _MOST_PIXELS))
        return _whole(typical * np.clip(wanted, min(least, 1), most), stride)

    def strides(self, input_size: Size) -> tuple[int, ...]:
        """Of the heads that the objects need."""
        return (8, 16) if np.mean(_sides(self._drawn(input_size)) < _FINE_OBJECT) > _FINE_SHARE else (16,)

    def anchors(
        self, input_size: Size, count: int = 9, strides: Sequence[int] = (16,)
    ) -> tuple[tuple[float, float], ...]:
        """So many for each stride, the finest's first."""
        drawn = self._drawn(input_size)
        drawn = drawn[np.argsort(_sides(drawn))] if len(strides) > 1 else drawn
        fine = np.clip(np.mean(_sides(drawn) < _FINE_OBJECT), _FINE_SHARE, 1 - _FINE_SHARE)
        ends = np.linspace(fine, 1, len(strides))[:-1] * len(drawn)
        return tuple(anchor for part in np.split(drawn, ends.astype(int)) for anchor in fit_anchors(part, count))

    def _drawn(self, input_size: Size) -> np.ndarray:
        """Objects' sizes [n, 2], with rare classes weighted up, as training draws them."""
        weight = np.bincount(self._labels)[self._labels] ** -0.5
        return np.random.default_rng(0).choice(self._shares, 5000, p=weight / weight.sum()) * input_size

    def crop_size(self, input_size: Size, stride: int, has_scales: bool = False) -> Size:
        """Large enough for nearly every object, and no larger than the input."""
        large = np.quantile(self._shares * input_size, 0.95, axis=0) * 1.2
        return _whole(np.minimum(np.maximum(large, _CROP[has_scales]), input_size), stride)


def _sides(sizes: np.ndarray) -> np.ndarray:
    return np.sqrt(sizes.prod(1))


def _whole(size: np.ndarray, stride: int) -> Size:
    width, height = np.maximum(np.ceil(size / stride - 0.01), 2).astype(int) * stride
    return int(width), int(height)
