"""Frames from a video file or a camera, and into a video file. It needs the `video` extra."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from compress.errors import InputError
from compress.system.native_logs import native_logs_hidden
from compress.system.outputs import Outputs

SUFFIXES = frozenset({".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm", ".3gp", ".mpg", ".mpeg"})


def _opencv(name: object) -> Any:
    try:
        import cv2
    except ImportError:
        raise InputError(
            f'{name}: video needs an extra. In the project\'s folder, run pip install ".[video]".'
        ) from None
    return cv2


class Video:
    """A file, or the camera of this number. Iterating gives its frames once, upright and in RGB."""

    def __init__(self, source: Path | int) -> None:
        self.name = str(source) if isinstance(source, Path) else f"camera {source}"
        self._cv = cv = _opencv(self.name)
        with native_logs_hidden(), tempfile.TemporaryDirectory() as folder:
            where: tuple = (source,)
            if isinstance(
                source, Path
            ):  # By a link, as OpenCV takes only UTF-8 names, and some for streams' addresses.
                link = Path(folder, f"video{source.suffix}")
                link.symlink_to(source.resolve())
                where = str(link), cv.CAP_FFMPEG
            self._capture = cv.VideoCapture(*where)
            self._first = self._capture.read()[1]
        if self._first is None:
            self._capture.release()
            fix = "Convert it to MP4" if isinstance(source, Path) else "Connect it and allow access, or try another"
            raise InputError(f"{self.name}: no frame could be read from it. {fix}.")
        rate, length = self._capture.get(cv.CAP_PROP_FPS), self._capture.get(cv.CAP_PROP_FRAME_COUNT)
        self.rate, self.length = rate if 0 < rate <= 1000 else 30.0, int(length) if length > 0 else None
        self.size = (self._first.shape[1], self._first.shape[0])

    def __iter__(self) -> Iterator[Image.Image]:
        frame = self._first
        try:
            while frame is not None:
                yield Image.fromarray(self._cv.cvtColor(frame, self._cv.COLOR_BGR2RGB))
                frame = self._capture.read()[1]
        finally:
            self._capture.release()


@contextmanager
def recording(outputs: Outputs, name: Path, like: Video) -> Iterator[Callable[[Image.Image], None]]:
    """A function that adds a frame to an MP4, which takes its place only once it is complete."""
    path = outputs.folder / name
    cv = _opencv(path)
    with outputs.replacing(name) as file, tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder) / "video.mp4"  # OpenCV writes by name only, and picks the format by the suffix.
        writer = cv.VideoWriter(str(scratch), cv.CAP_FFMPEG, cv.VideoWriter.fourcc(*"mp4v"), like.rate, like.size)
        if not writer.isOpened():
            raise InputError(f"{path}: OpenCV cannot write this video as MP4. Use --json without --out for the boxes.")
        try:
            yield lambda picture: writer.write(cv.cvtColor(np.asarray(picture), cv.COLOR_RGB2BGR))
        finally:
            writer.release()
        with scratch.open("rb") as written:
            shutil.copyfileobj(written, file)
