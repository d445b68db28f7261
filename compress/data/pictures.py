"""Reading pictures, and resizing them as a phone does."""

import math
import os
import shutil
import tempfile
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import ExifTags, Image

from compress.errors import InputError
from compress.system.files import cache_folder

SUFFIXES = frozenset({".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".webp", ".avif", ".tif", ".tiff", ".ppm", ".pgm"})
UNREAD = {  # Pictures that we know by their suffix, and cannot read.
    **dict.fromkeys((".heic", ".heif", ".hif"), "HEIC"),
    **dict.fromkeys((".dng", ".cr2", ".cr3", ".nef", ".arw", ".raf", ".orf", ".rw2"), "a camera's raw format"),
    ".jxl": "JPEG XL",
    ".jp2": "JPEG 2000",
    ".dcm": "DICOM",
    ".gif": "GIF",
    ".psd": "Photoshop's format",
}
_HEIC_BRANDS = (b"ftypheic", b"ftypheix", b"ftyphevc", b"ftypmif1", b"ftypmsf1")
MAX_PIXELS = 80_000_000
MAX_FILE_BYTES = 500_000_000
Size = tuple[int, int]  # width, height
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}

warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # Our own limit is lower, and refuses.


class Header(NamedTuple):
    size: Size  # upright
    orientation: int  # EXIF's, from 1 to 8

    @property
    def on_its_side(self) -> bool:
        return self.orientation >= 5


@contextmanager
def _opened(path: Path) -> Iterator[Image.Image]:
    try:
        if (size := path.stat().st_size) > MAX_FILE_BYTES:
            raise InputError(f"{path}: {size:,} bytes is past the limit of {MAX_FILE_BYTES:,}. Scale it down.")
        # From an open file: given a path, Pillow maps an uncompressed TIFF and gets a turned one's rows wrong.
        with path.open("rb") as file, Image.open(file) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            if picture.mode == "F":
                raise InputError(f"{path}: its pixels are floats, of no known range. Save it with 8 or 16 bits.")
            yield picture
    except Image.DecompressionBombError:
        raise InputError(f"{path}: past the limit of {MAX_PIXELS:,} pixels. Scale it down.") from None
    except Image.UnidentifiedImageError:
        with path.open("rb") as file:
            cause = "HEIC" if file.read(12)[4:] in _HEIC_BRANDS else UNREAD.get(path.suffix.lower(), "unknown format")
        raise InputError(
            f"{path}: not a readable picture ({cause}). Convert it to JPEG or PNG, or remove it."
        ) from None
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:  # The last two are WebP's and AVIF's.
        cause = getattr(error, "strerror", None) or str(error)
        raise InputError(f"{path}: not a readable picture ({cause}). Replace or remove it.") from None


def _header(picture: Image.Image) -> Header:
    # The base method: PNG's own decodes the whole picture to look for EXIF after the pixels.
    orientation = Image.Image.getexif(picture).get(ExifTags.Base.Orientation)
    header = Header(picture.size, int(orientation) if orientation in _TURNS else 1)
    turned_here = header.on_its_side and picture.format != "TIFF"  # Pillow turns a TIFF as it opens it.
    return header._replace(size=(picture.height, picture.width)) if turned_here else header


def read_picture(path: Path) -> Image.Image:
    """The picture upright and in RGB, decoded by its content whatever its name says. Alpha is dropped."""
    with _opened(path) as stored:
        turn = _turn(stored)
        picture = _in_rgb(stored)
        return picture if turn is None else picture.transpose(turn)


def read_thumbnail(path: Path, side: int) -> Image.Image:
    """As `read_picture`, averaged down to a square. The whole file is decoded, as cheaply as its format allows."""
    with _opened(path) as stored:
        turn = _turn(stored)
        draft = stored.draft(None, (4 * side, 4 * side))
        picture = _in_rgb(stored).resize((side, side), Image.Resampling.BILINEAR, draft[1] if draft else None)
        return picture if turn is None else picture.transpose(turn)


def _turn(stored: Image.Image) -> Image.Transpose | None:
    return None if stored.format == "TIFF" else _TURNS.get(_header(stored).orientation)


def _in_rgb(picture: Image.Image) -> Image.Image:
    if picture.mode.startswith("I"):  # 16-bit grey, which Pillow would clip at 255
        picture = Image.fromarray((np.asarray(picture) >> 8).clip(0, 255).astype(np.uint8))
    picture = picture.convert("RGB")  # Always a copy: a file's own reader may still need its `info`.
    picture.info.clear()  # A saved copy must not be turned again.
    return picture


def read_header(path: Path) -> Header:
    with _opened(path) as picture:
        return _header(picture)


def picture_size(path: Path) -> Size:
    """The upright size, from the header alone."""
    return read_header(path).size


def stretch(picture: Image.Image, size: Size, window: tuple[float, ...] | None = None) -> Image.Image:
    """`window` of the picture (by default all) at `size`: bilinear and not antialiased, which is what phones do."""
    if window is None and picture.size == size:
        return picture
    return picture.transform(size, Image.Transform.EXTENT, window or (0, 0, *picture.size), Image.Resampling.BILINEAR)


def _resized(picture: Image.Image, size: Size, window: Sequence[float] | np.ndarray) -> Image.Image:
    """As `stretch`, but antialiased, which Pillow does five times as fast."""
    left, top, right, bottom = window
    x, y = math.floor(left), math.floor(top)
    part = picture.crop((x, y, math.ceil(right), math.ceil(bottom)))
    return part.resize(size, Image.Resampling.BILINEAR, (left - x, top - y, right - x, bottom - y))


class DecodedPictures:
    """Pictures decoded once into a nameless scratch file, so that a window costs a read and memory stays flat.

    A picture is kept at no more than `MOST_DETAIL` times `size`. Past the disk allowance it is decoded on every use.
    """

    MAX_BYTES = 8_000_000_000
    MOST_DETAIL = 1.3  # Windows are antialiased, as a phone's frames are not. From this size it matters little.

    def __init__(self, size: Size) -> None:
        self._most = (round(self.MOST_DETAIL * size[0]), round(self.MOST_DETAIL * size[1]))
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
                return _resized(decoded, size, window * np.tile(decoded.size, 2))
            start, (width, height) = self._kept[path]
            left, top, right, bottom = window * (width, height, width, height)
            first = int(np.clip(top - 1, 0, height - 1))
            rows = int(np.clip(bottom + 2, first + 1, height)) - first
            self._file.seek(start + first * width * 3)
            band = Image.frombytes("RGB", (width, rows), self._file.read(rows * width * 3))
        return _resized(band, size, (left, top - first, right, bottom - first))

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
