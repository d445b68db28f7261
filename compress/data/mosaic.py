"""Training pictures: canvases tiled with windows around objects.

A detector is convolutional, so it can learn from windows and then run on whole frames. Most of a frame is easy
background; packing windows gives several times the objects for the same arithmetic.
"""

from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image

from compress.data import boxes as geometry
from compress.data import corruptions
from compress.data.dataset import IGNORED, Sample
from compress.data.pictures import DecodedPictures, Size, picture_size
from compress.training.recipe import Augmentation

_NARROWEST_TILE = 64
_VISIBLE = 0.7  # An object with less than this inside its tile is neither object nor background.
_FALSE_ALARMS = 0.25  # the share of windows placed on them, once they are known
_SMALL_AREA = 6000  # An object much larger than this seldom fits the room left on a canvas.


@dataclass(frozen=True)
class Example:
    pixels: np.ndarray  # uint8 [height, width, 3]
    boxes: np.ndarray  # [n, 4]
    labels: np.ndarray  # [n], class indices or IGNORED


class Spots(NamedTuple):
    """Boxes to centre windows on."""

    picture: np.ndarray  # [n]
    boxes: np.ndarray  # [n, 4], in their pictures' own pixels
    weight: np.ndarray  # [n]


class HardExamples(NamedTuple):
    objects: Spots
    false_alarms: Spots


def rarity(labels: np.ndarray, classes: int) -> np.ndarray:
    """A weight for each class. All count the same in mAP, so a rare one is drawn more often than its share."""
    return np.maximum(np.bincount(labels, minlength=classes), 1) ** -0.7


class Mosaics:
    def __init__(self, samples: Sequence[Sample], classes: Sequence[str], input_size: Size) -> None:
        self._paths = [sample.path for sample in samples]
        self._input_size = np.array(input_size, float)
        self._pictures = DecodedPictures(input_size)
        self._scales = np.array([np.tile(self._input_size / picture_size(path), 2) for path in self._paths])
        objects = (sample.objects(classes) for sample in samples)
        self._objects = [(boxes * scale, labels) for (boxes, labels), scale in zip(objects, self._scales, strict=True)]
        boxes, labels = (np.concatenate(part) for part in zip(*self._objects, strict=True))
        picture = np.repeat(np.arange(len(samples)), [len(each) for _, each in self._objects])
        real = labels != IGNORED
        self._aim(picture[real], boxes[real], rarity(labels[real], len(classes))[labels[real]])

    def dwelling_on(self, hard: HardExamples) -> Mosaics:
        """The same pictures, with windows placed on the `hard` examples."""
        parts = []
        for (picture, boxes, weight), share in zip(hard, (1 - _FALSE_ALARMS, _FALSE_ALARMS), strict=True):
            boxes = boxes * self._scales[picture]
            weight = weight * np.sqrt(1 + geometry.area(boxes) / _SMALL_AREA)
            parts.append((picture, boxes, share * weight / (weight.sum() or 1)))
        other = copy(self)
        other._aim(*map(np.concatenate, zip(*parts, strict=True)))
        return other

    def _aim(self, picture: np.ndarray, boxes: np.ndarray, weight: np.ndarray) -> None:
        self._picture, self._boxes, self._cumulative = picture, boxes, np.cumsum(weight) / weight.sum()

    def example(self, how: Augmentation, rng: np.random.Generator) -> Example:
        width, height = how.canvas or self._input_size.astype(int)
        pixels = np.empty((height, width, 3), np.uint8)
        free = [np.array([0, 0, width, height])]
        tiles: list[tuple[np.ndarray, np.ndarray]] = []
        while free:
            room = free.pop()
            left, top = room[:2]
            tile = self._tile(geometry.sizes(room), how, rng, must_fit=bool(tiles))
            bottom, right = top + tile.pixels.shape[0], left + tile.pixels.shape[1]
            pixels[top:bottom, left:right] = tile.pixels
            tiles.append((tile.boxes + np.tile(room[:2], 2), tile.labels))
            rest = np.array([[right, top, room[2], room[3]], [left, bottom, right, room[3]]])
            free += [part for part in rest if geometry.area(part) > 0]
        boxes, labels = (np.concatenate(parts) for parts in zip(*tiles, strict=True))
        return Example(pixels, boxes, labels)

    def _tile(self, room: np.ndarray, how: Augmentation, rng: np.random.Generator, must_fit: bool) -> Example:
        scale = how.zoom ** (rng.uniform(-1, 1) + rng.uniform(-0.2, 0.2, 2))
        picture, subject = self._subject(room / scale if must_fit else np.inf, how.background, rng)
        size = room
        if how.context:
            wanted = geometry.sizes(subject) * scale + 2 * how.context * rng.uniform(0.5, 1.5, 2)
            wanted = np.maximum(wanted, _NARROWEST_TILE).astype(int)
            size = np.where(room - wanted < _NARROWEST_TILE, room, wanted)
        extent = size / scale
        corner = geometry.centres(subject) - extent / 2
        corner += rng.uniform(-0.3, 0.3, 2) * np.abs(extent - geometry.sizes(subject))
        slack = self._input_size - extent
        corner = np.clip(corner, np.minimum(slack, 0), np.maximum(slack, 0))
        window = np.concatenate([corner, corner + extent]) / np.tile(self._input_size, 2)
        tile = self._pictures.window(self._paths[picture], window, (int(size[0]), int(size[1])))
        pixels = np.asarray(_corrupted(tile, how.corruption, rng))

        boxes, labels = self._objects[picture]
        boxes, bounds = (boxes - np.tile(corner, 2)) * np.tile(scale, 2), np.array([0, 0, *size])
        visible = geometry.covered(boxes, bounds)
        labels = np.where(visible < _VISIBLE, IGNORED, labels)
        boxes = np.where((labels == IGNORED)[:, None], np.clip(boxes, 0, np.tile(size, 2)), boxes)
        if how.flip and rng.random() < 0.5:
            pixels, boxes = pixels[:, ::-1], boxes[:, [2, 1, 0, 3]] * (-1, 1, -1, 1) + (size[0], 0, size[0], 0)
        return Example(pixels, boxes[visible > 0], labels[visible > 0])

    def _subject(self, room: np.ndarray | float, background: float, rng: np.random.Generator) -> tuple[int, np.ndarray]:
        """A picture and a box in it to centre a window on: an object that fits `room`, or else any spot."""
        if len(self._boxes) and rng.random() >= background:
            for index in np.searchsorted(self._cumulative, rng.random(4)):
                if (geometry.sizes(self._boxes[index]) <= room).all():
                    return self._picture[index], self._boxes[index]
        spot = rng.random(2) * self._input_size
        if len(self._boxes) and rng.random() < 0.6:  # False alarms gather where other pictures have their objects.
            spot[1] = geometry.centres(rng.choice(self._boxes))[1]
        return int(rng.integers(len(self._paths))), np.concatenate(
            [spot - _NARROWEST_TILE / 2, spot + _NARROWEST_TILE / 2]
        )


def _corrupted(tile: Image.Image, chance: float, rng: np.random.Generator) -> Image.Image:
    draws = (
        (corruptions.brightness, chance, 2 ** rng.uniform(-1.3, 0.7)),
        (corruptions.contrast, chance, 2 ** rng.uniform(-1.3, 0.5)),
        (corruptions.colour, chance, rng.uniform(0, 1.5)),
        (corruptions.blur, chance, rng.uniform(0.7, 2.6)),
        (corruptions.resolution, chance / 4, rng.uniform(0.25, 0.7)),  # Mostly what blur already teaches.
    )
    for corrupt, odds, strength in draws:
        if rng.random() < odds:
            tile = corrupt(tile, strength)
    return tile
