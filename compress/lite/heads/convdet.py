"""Our own files that end at the head."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from compress.data.boxes import Detections
from compress.tasks.convdet.head import Head


@dataclass(frozen=True)
class ConvDetOutputs:
    head: Head

    @property
    def classes(self) -> int:
        return self.head.classes

    def detect(self, outputs: Sequence[np.ndarray], threshold: float) -> Detections:
        return self.head.detect(np.concatenate(outputs, -1))
