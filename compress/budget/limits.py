"""What a compressed model must keep within, and the time that there is for it."""

from dataclasses import dataclass
from typing import NamedTuple

SLIM_TIME, QUANTIZE_TIME = 4, 3  # their weights in sharing out the training time


@dataclass(frozen=True)
class Budget:
    max_size: int | None = None  # bytes of download
    max_drop: float | None = None  # points of mAP
    max_latency: float | None = None  # milliseconds
    speedup: float = 1.0  # over the full int8 model, as `compress.models.work` expects it
    bits: int = 6
    rounding: str | None = "priced"  # or "nearest", or None if the model will not be quantized


class Length(NamedTuple):
    """Of training."""

    steps: int | None
    seconds: float = 0.0  # in place of steps

    @staticmethod
    def of(seconds: float) -> "Length":
        return Length(None, round(seconds, 3)) if seconds else Length(0)
