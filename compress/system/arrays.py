"""Reading .npz files."""

import zipfile
import zlib
from pathlib import Path

import numpy as np

from compress.errors import InputError

_MAX_BYTES = 2_000_000_000


def read_arrays(path: Path, fix: str = "Check the path, or restore it.") -> dict[str, np.ndarray]:
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > _MAX_BYTES:
                raise ValueError(f"past the limit of {_MAX_BYTES:,} bytes")
        with np.load(path) as stored:
            arrays = dict(stored)
        if odd := [name for name, array in arrays.items() if getattr(array, "dtype", np.dtype(str)).kind not in "biuf"]:
            raise ValueError(f"{odd[0]} is not numbers")
        return arrays
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"{path}: not readable as .npz arrays ({error}). {fix}") from None
