"""The pictures that statistics and ranges are taken on."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from compress.data.dataset import Sample
from compress.data.mosaic import Mosaics
from compress.data.pictures import read_picture
from compress.data.splits import shuffled
from compress.graph.model import Model
from compress.lite.picture_input import Framing
from compress.methods.calibrate import calibrated
from compress.methods.equalise import equalised
from compress.methods.settings import MethodSettings
from compress.training.recipe import Recipe


@dataclass(frozen=True)
class CalibrationData:
    """It gives the same pictures every time."""

    samples: Sequence[Sample]
    mosaics: Mosaics
    framing: Framing
    recipe: Recipe
    settings: MethodSettings

    def examples(self, count: int | None = None) -> np.ndarray:
        """As training sees them. By default, enough for a layer's statistics."""
        how, rng = self.recipe.augmentation, np.random.default_rng([self.recipe.seed, 0])
        count = count or self._count(self.settings.statistics_pixels)
        return np.stack([self.mosaics.example(how, rng).pixels for _ in range(count)])

    def examples_for(self, model: Model) -> np.ndarray:
        """For its statistics."""
        return self.examples(self.count_for(model))

    def count_for(self, model: Model, width: float = 1.0) -> int:
        """Of examples, if its layers had that share of their `width`. A model of narrow layers needs fewer."""
        settings = self.settings
        inputs_a_position = max(
            model.kernels[layer.name][..., 0].size / math.prod(model.shapes[layer.name][:-1]) for layer in model.layers
        )
        needed = settings.positions_an_input * width * inputs_a_position * math.prod(model.input_size)
        return self._count(max(min(needed, settings.statistics_pixels), settings.fewest_pixels))

    def _count(self, pixels: float) -> int:
        each = math.prod(self.recipe.augmentation.canvas or self.framing.size)
        return min(int(pixels // each) + 2, self.settings.most_examples)

    def pictures(self, count: int = 16) -> list[np.ndarray]:
        """Whole ones, as the shipped file sees them."""
        return [self.framing.pixels(read_picture(each.path)) for each in shuffled(self.samples)[:count]]

    def equalised(self, model: Model) -> Model:
        return equalised(model, self.examples(4), self.settings)

    def in_int8(self, model: Model, pictures: int = 8) -> Model:
        """A stand-in that answers nearly the same, and on many CPUs much sooner."""
        return calibrated(model.in_float(), self.pictures(pictures), self.settings)
