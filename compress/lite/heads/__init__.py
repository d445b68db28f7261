"""How a detector's outputs become detections: a module for each kind of head."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np

from compress.data.boxes import Detections
from compress.errors import InputError


class NotADetector(InputError):
    """A sound model whose outputs are of no kind that we can turn into boxes."""


class Decoder(Protocol):
    @property
    def classes(self) -> int | None:
        """How many the graph tells apart, where that is known."""

    def detect(self, outputs: Sequence[np.ndarray], threshold: float) -> Detections:
        """From one picture's outputs as real numbers, in the file's order, to boxes in fractions of the input's sides.

        Those that score under `threshold` may be left out, where that saves time.
        """
