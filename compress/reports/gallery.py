"""Pictures of a report's examples. Only the page shows them."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from compress.data import boxes as geometry
from compress.data.dataset import Sample
from compress.data.pictures import read_picture
from compress.media.drawing import as_jpeg, draw_boxes
from compress.reports.tables import Row

_SIZE = (240, 180)
_CONTEXT, _MOST_ZOOM = 1.6, 3
_COLOURS = {"detection": 0, "label": 4}  # Yellow and blue, which colour blindness leaves apart.


class Gallery:
    def __init__(self, samples: Sequence[Sample]) -> None:
        self._paths = {sample.id: sample.path for sample in samples}

    def __call__(self, example: Row) -> bytes:
        """A JPEG of the example's boxes and what surrounds them."""
        picture, parts = read_picture(self._paths[example["picture"]]), [part for part in _COLOURS if part in example]
        boxes = np.array([example[part]["box"] for part in parts])
        hull = np.concatenate([boxes[:, :2].min(0), boxes[:, 2:].max(0)])
        extent = np.multiply(_SIZE, max(1 / _MOST_ZOOM, *(_CONTEXT * geometry.sizes(hull) / _SIZE)))
        extent = np.minimum(extent, picture.size)
        corner = np.clip(geometry.centres(hull) - extent / 2, 0, picture.size - extent)
        zoom = min(_SIZE / extent)
        width, height = np.maximum(extent * zoom, 1).round().astype(int)
        window = np.concatenate([corner, np.minimum(corner + extent, picture.size)])
        view = picture.resize((width, height), Image.Resampling.BICUBIC, tuple(window))
        placed = (boxes - np.tile(corner, 2)) * zoom
        for outline in (placed, placed + np.array([-1, -1, 1, 1])):  # One pixel is too thin to survive a JPEG.
            view = draw_boxes(view, outline, [""] * len(parts), [_COLOURS[part] for part in parts])
        return as_jpeg(view, max(_SIZE))

    def whole(self, difference: Row) -> bytes:
        """A JPEG of a picture, with any boxes that a drop-in and its original find in it."""
        picture = read_picture(self._paths[difference["picture"]])
        for side, part in (("original", "label"), ("model", "detection")):
            found = [each for each in difference.get(side, ()) if "box" in each]
            boxes, names = np.array([each["box"] for each in found]), [each["class"] for each in found]
            picture = draw_boxes(picture, boxes, names, [_COLOURS[part]] * len(found))
        return as_jpeg(picture, 2 * max(_SIZE))
