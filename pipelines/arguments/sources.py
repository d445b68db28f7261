"""The pictures and videos that `detect` was given, and where their drawn copies go."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from compress.data import pictures
from compress.data.listing import files_under
from compress.errors import InputError
from compress.media import video
from compress.system.names import printable
from compress.system.outputs import Outputs
from compress.system.progress import say

MARK = ".boxes"  # in the name of every drawn copy, so that none is taken for an original or written over one


@dataclass(frozen=True)
class Source:
    path: Path
    place: Path  # within the folder that was given
    copy: Path | None = None  # within the folder of outputs

    @property
    def is_video(self) -> bool:
        return self.path.suffix.lower() in video.SUFFIXES


def sources_at(paths: Sequence[Path], outputs: Outputs | None) -> list[Source]:
    """Each file once. Copies keep their place, and share a name with no other copy, no source and no user's file."""
    files: dict[Path, Source] = {}
    for given in paths:
        for path in _files_at(given):
            files.setdefault(
                path.resolve(), Source(path, path.relative_to(given) if path != given else Path(path.name))
            )
    if outputs is None:
        return list(files.values())
    sources, root, taken = [], outputs.folder.resolve(), {str(path).casefold() for path in files}
    for source in files.values():
        suffix = MARK + (".mp4" if source.is_video else ".jpg")
        for number in count(1):
            copy = source.place.with_name(f"{source.place.stem}{f'-{number}' if number > 1 else ''}{suffix}")
            if str(root / copy).casefold() not in taken and (not os.path.lexists(root / copy) or outputs.owns(copy)):
                break
        taken.add(str(root / copy).casefold())
        sources.append(replace(source, copy=copy))
    return sources


def camera_copy(outputs: Outputs) -> Path:
    """A new name each time: unlike a file's, a camera's frames cannot be had again."""
    names = (Path(f"camera-{number}{MARK}.mp4") for number in count(1))
    return next(name for name in names if not os.path.lexists(outputs.folder / name))


def _files_at(given: Path) -> Iterator[Path]:
    if not given.exists():
        raise InputError(f"{given}: no such file or folder. Give pictures, folders of them, or a video.")
    if not given.is_dir():
        yield given
        return
    files = [given / name for name in files_under(given)]
    found = sorted(path for path in files if path.suffix.lower() in pictures.SUFFIXES and not path.stem.endswith(MARK))
    if unread := [path for path in files if path.suffix.lower() in pictures.UNREAD]:
        say(f"Passed over, in formats that cannot be read: {len(unread):,} pictures, such as {printable(unread[0])}.")
    if not found:
        raise InputError(f"{given}: no pictures in it. Give a folder of PNG or JPEG files, or name a video itself.")
    yield from found
