"""The pictures and videos that `detect` was given, and where their drawn copies go."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from compress.data import pictures
from compress.errors import InputError
from compress.media import video

MARK = ".boxes"  # in the name of every drawn copy, so that none is taken for an original or written over one


@dataclass(frozen=True)
class Source:
    path: Path
    copy: Path | None

    @property
    def is_video(self) -> bool:
        return self.path.suffix.lower() in video.SUFFIXES


def sources_at(paths: Sequence[Path], out: Path | None) -> list[Source]:
    """Each file once. Copies keep their place within the folder that was given, and no two share a name."""
    files: dict[Path, tuple[Path, Path]] = {}
    for given in paths:
        for path in _files_at(given):
            files.setdefault(path.resolve(), (path, path.relative_to(given) if path != given else Path(path.name)))
    if out is None:
        return [Source(path, None) for path, _ in files.values()]
    sources, root, taken = [], out.resolve(), {str(path).casefold() for path in files}
    for path, place in files.values():
        suffix, number = ".mp4" if Source(path, None).is_video else ".jpg", 1
        copy = place.with_name(f"{place.stem}{MARK}{suffix}")
        while str(root / copy).casefold() in taken:
            copy = place.with_name(f"{place.stem}-{(number := number + 1)}{MARK}{suffix}")
        taken.add(str(root / copy).casefold())
        sources.append(Source(path, out / copy))
    return sources


def camera_copy(out: Path) -> Path:
    """A new name each time: unlike a file's, a camera's frames cannot be had again."""
    number = 1
    while (path := out / f"camera-{number}{MARK}.mp4").exists():
        number += 1
    return path


def _files_at(given: Path) -> Iterator[Path]:
    if not given.exists():
        raise InputError(f"{given}: no such file or folder. Give pictures, folders of them, or a video.")
    if not given.is_dir():
        yield given
        return
    found = [
        path
        for path in sorted(given.rglob("*"))
        if path.suffix.lower() in pictures.SUFFIXES
        and not path.stem.endswith(MARK)
        and not any(part.startswith(".") for part in path.relative_to(given).parts)
        and path.is_file()
    ]
    if not found:
        raise InputError(f"{given}: no pictures in it. Give a folder of PNG or JPEG files, or name a video itself.")
    yield from found
