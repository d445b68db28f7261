"""The pictures that a model was trained on."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import compress

import numpy as np

from compress.data.copies import NEAR, copies_among
from compress.data.dataset import Dataset, Sample
from compress.data.fingerprints import FINGERPRINT, fingerprints
from compress.data.listing import MAX_FILES

_MAGIC = b"seen1"


@dataclass(frozen=True)
class Seen:
    """Their fingerprints, by which copies of them are known too. It holds no names, and has no order."""

    _rows: bytes = field(default=b"", repr=False)

    @classmethod
    def of(cls, samples: Sequence[Sample]) -> Seen:
        return cls(_sorted(fingerprints(samples).tobytes()))

    @classmethod
    def from_bytes(cls, stored: bytes) -> Seen:
        inflater = zlib.decompressobj()
        try:
            rows = inflater.decompress(stored[len(_MAGIC) :], MAX_FILES * FINGERPRINT.itemsize)
        except zlib.error as error:
            raise ValueError(f"the record of training pictures is damaged ({error})") from None
        if (
            not stored.startswith(_MAGIC)
            or not inflater.eof
            or inflater.unused_data
            or len(rows) % FINGERPRINT.itemsize
        ):
            raise ValueError("the record of training pictures is damaged")
        return cls(rows)

    def to_bytes(self) -> bytes:
        return _MAGIC + zlib.compress(self._rows)

    @property
    def prints(self) -> np.ndarray:
        return np.frombuffer(self._rows, FINGERPRINT)

    def __len__(self) -> int:
        return len(self._rows) // FINGERPRINT.itemsize

    def __or__(self, other: Seen) -> Seen:
        return Seen(_sorted(self._rows + other._rows))


def unseen(data: Dataset, samples: Sequence[Sample], seen: Seen) -> tuple[Sample, ...]:
    """Those that the model was not trained on, nor on a copy of."""
    return without_copies(data, samples, seen.prints)


def without_copies(
    data: Dataset, samples: Sequence[Sample], others: np.ndarray, within: float = NEAR
) -> tuple[Sample, ...]:
    """Those that are no copy of any of the fingerprints `others`."""
    if not len(others):
        return tuple(samples)
    copied = copies_among(fingerprints(samples), others, 0 if data.is_kitti else within)
    return tuple(compress(samples, ~copied))


def _sorted(rows: bytes) -> bytes:
    size = FINGERPRINT.itemsize
    return b"".join(sorted({rows[start : start + size] for start in range(0, len(rows), size)}))
