"""What a compressed model must keep within."""

import math
from dataclasses import dataclass

from compress.errors import InputError


@dataclass(frozen=True)
class Budget:
    max_size: int | None = None  # bytes of download
    max_drop: float | None = None  # points of mAP
    max_latency: float | None = None  # milliseconds
    speedup: float = 1.0  # over the full model in int8
    bits: int = 6
    rounding: str | None = "priced"  # or "nearest", or None if the model will not be quantized

    def __post_init__(self) -> None:
        limits = {"max_size": (1, math.inf), "max_drop": (0, 100), "max_latency": (1e-6, math.inf)}
        for name, (low, high) in (limits | {"speedup": (1, 100), "bits": (2, 8)}).items():
            value = getattr(self, name)
            if value is not None and (isinstance(value, str) or not low <= value <= high):
                span = "a positive number" if high == math.inf else f"a number from {low} to {high}"
                raise InputError(f"{name}={value!r}: give {span}.")

    @property
    def is_timed(self) -> bool:
        return bool(self.max_latency) or self.speedup > 1
