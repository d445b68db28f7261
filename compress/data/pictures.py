"""Reading pictures, and resizing them as a phone does."""

import hashlib
import os
import shutil
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps

from compress.errors import InputError
from compress.files import cache_folder

SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".bmp", ".webp", ".tif", ".tiff"})
MAX_PIXELS = 80_000_000
Size = tuple[int, int]  # width, height


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        with Image.open(path) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            yield picture
    except Image.DecompressionBombError:
        raise InputError(f"{path}: past the limit of {MAX_PIXELS:,} pixels. Scale it down.") from None
    except (OSError, SyntaxError, ValueError) as error:
        raise InputError(f"{path}: not a readable picture ({error}). Replace or remove it.") from None


def read_picture(path: Path) -> Image.Image:
    """The picture upright and in RGB, decoded by its content whatever its name says."""
    with _opened(path) as picture:
        picture.load()
        ImageOps.exif_transpose(picture, in_place=True)
        return picture if picture.mode == "RGB" else picture.convert("RGB")


def picture_size(path: Path) -> Size:
    """The upright size, from the header alone."""
    with _opened(path) as picture:
        # The base method: PNG's own decodes the whole picture to look for EXIF after the pixels.
        on_its_side = Image.Image.getexif(picture).get(ExifTags.Base.Orientation, 1) in (5, 6, 7, 8)
        return (picture.height, picture.width) if on_its_side else picture.size


def stretch(picture: Image.Image, size: Size, window: tuple[float, ...] | None = None) -> Image.Image:
    """`window` of the picture (by default all) at `size`: bilinear and not antialiased, which is what phones do."""
    if window is None and picture.size == size:
        return picture
    return picture.transform(size, Image.Transform.EXTENT, window or (0, 0, *picture.size), Image.Resampling.BILINEAR)


def fingerprint(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha1").hexdigest()


class DecodedPictures:
    """Pictures decoded once into a nameless scratch file, so that a window costs a read and memory stays flat.

    A picture over twice `size` is kept at that size. Past the disk allowance pictures are decoded on every use.
    """

    MAX_BYTES = 8_000_000_000

    def __init__(self, size: Size) -> None:
        self._most = (2 * size[0], 2 * size[1])
        self._file = tempfile.TemporaryFile(dir=cache_folder())  # noqa: SIM115 - it lives as long as this object
        self._room = min(self.MAX_BYTES, shutil.disk_usage(cache_folder()).free // 4)
        self._end = 0
        self._kept: dict[Path, tuple[int, Size]] = {}
        self._lock = threading.Lock()

    def window(self, path: Path, window: np.ndarray, size: Size) -> Image.Image:
        """The part of a picture given in fractions of its sides, stretched to `size`. Outside it is black."""
        with self._lock:
            decoded = None if path in self._kept else self._decode(path)
            if decoded is not None:
                return stretch(decoded, size, tuple(window * np.tile(decoded.size, 2)))
            start, (width, height) = self._kept[path]
            left, top, right, bottom = window * (width, height, width, height)
            first = int(np.clip(top - 1, 0, height - 1))
            rows = int(np.clip(bottom + 2, first + 1, height)) - first
            self._file.seek(start + first * width * 3)
            band = Image.frombytes("RGB", (width, rows), self._file.read(rows * width * 3))
        return stretch(band, size, (left, top - first, right, bottom - first))

    def _decode(self, path: Path) -> Image.Image | None:
        """Keeps the picture if there is room, and otherwise returns it."""
        picture = read_picture(path)
        picture = stretch(picture, (min(picture.width, self._most[0]), min(picture.height, self._most[1])))
        if self._end + picture.width * picture.height * 3 > self._room:
            return picture
        self._file.seek(self._end, os.SEEK_SET)
        self._kept[path] = (self._end, picture.size)
        self._end += self._file.write(picture.tobytes())
        return None
