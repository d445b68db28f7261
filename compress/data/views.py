"""Training pictures for another tool's model: nearly whole ones, framed as its app would, with no labels."""

from collections.abc import Sequence

import numpy as np

from compress.data.dataset import Sample
from compress.data.mosaic import Example, Mosaics
from compress.lite.picture_input import Framing
from compress.training.recipe import Augmentation


class Views(Mosaics):
    """Such a model may pool or attend over the whole picture, so nothing is tiled."""

    def __init__(self, samples: Sequence[Sample], framing: Framing) -> None:
        super().__init__(samples, (), framing.size)
        self._framing = framing

    def example(self, how: Augmentation, rng: np.random.Generator) -> Example:
        picture = rng.integers(len(self._paths))
        extent = np.minimum(how.zoom ** (rng.uniform(-2, 0.5) + rng.uniform(-0.5, 0.5, 2)), 1)
        corner = rng.random(2) * (1 - extent)
        width, height = np.ceil(extent * self._input_size / self._scales[picture, :2]).astype(int).tolist()
        _, size = self._framing.place((width, height))
        view = self._pictures.window(self._paths[picture], np.concatenate([corner, corner + extent]), size)
        pixels = self._framing.pixels(view)[:, :: -1 if how.flip and rng.random() < 0.5 else 1]
        return Example(pixels, np.zeros((0, 4)), np.zeros(0, int))
