"""Training pictures: canvases tiled with windows around objects.

A detector is convolutional, so it can learn from windows and then run on whole frames. Most of a frame is easy
background; packing windows gives several times the objects for the same arithmetic.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from compress import boxes as geometry
from compress.data import corruptions
from compress.data.dataset import IGNORED, Sample
from compress.data.pictures import DecodedPictures, Size, picture_size
from compress.recipe import Augmentation

_NARROWEST_TILE = 64
_VISIBLE = 0.7  # An object with less than this inside its tile is neither object nor background.


@dataclass(frozen=True)
class Example:
    pixels: np.ndarray  # uint8 [height, width, 3]
    boxes: np.ndarray  # [n, 4]
    labels: np.ndarray  # [n], class indices or IGNORED


class Mosaics:
    def __init__(self, samples: Sequence[Sample], classes: Sequence[str], input_size: Size) -> None:
        self._paths = [sample.path for sample in samples]
        self._input_size = np.array(input_size, float)
        self._pictures = DecodedPictures(input_size)
        self._objects = []
        for sample in samples:
            boxes, labels = sample.objects(classes)
            self._objects.append((boxes * np.tile(self._input_size / picture_size(sample.path), 2), labels))
        rows = [(i, j, k) for i, (_, kinds) in enumerate(self._objects) for j, k in enumerate(kinds) if k != IGNORED]
        self._subjects = np.array(rows, int).reshape(-1, 3)
        # Every class counts the same in mAP, so a rare one is drawn more often than its share.
        weight = np.bincount(self._subjects[:, 2])[self._subjects[:, 2]] ** -0.7
        self._cumulative = np.cumsum(weight) / weight.sum()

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
        if len(self._subjects) and rng.random() >= background:
            for picture, index, _ in self._subjects[np.searchsorted(self._cumulative, rng.random(4))]:
                box = self._objects[picture][0][index]
                if (geometry.sizes(box) <= room).all():
                    return picture, box
        spot = rng.random(2) * self._input_size
        if len(self._subjects) and rng.random() < 0.6:  # False alarms gather where other pictures have their objects.
            picture, index, _ = rng.choice(self._subjects)
            spot[1] = geometry.centres(self._objects[picture][0][index])[1]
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
