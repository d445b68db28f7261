"""Writing into a folder that the user names, without ever replacing or deleting a file of theirs.

A hidden manifest in the folder lists what we wrote, by relative name and content. A file is ours only while it still
holds that content, so one that the user has edited is theirs, and a folder can be moved or copied.

The manifest is only ever appended to, a line at a time, and a line is added before its file takes its place. So
processes need no lock, and a kill at any moment leaves a file that is listed.
"""

import json
import os
import threading
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import AbstractContextManager, suppress
from pathlib import Path, PurePosixPath
from typing import BinaryIO

import msgspec

from compress.errors import InputError
from compress.system import files

MANIFEST = ".squeezedet-outputs"
Name = str | Path  # relative to the folder


class _Record(msgspec.Struct):
    name: str
    sha1: str
    size: int
    mtime_ns: int
    is_data: bool = False


class Outputs:
    """The files that we write in `folder`. `fix` ends the message that refuses to replace one of the user's."""

    def __init__(self, folder: Path, fix: str = "Move it, or give another --out.") -> None:
        self.folder, self._fix = folder, fix
        self._records: dict[str, list[_Record]] = defaultdict(list)
        self._read_to = 0
        self._lock = threading.Lock()

    def check(self, names: Iterable[Name]) -> None:
        """Refuses now, before any work, if writing one of these would be refused."""
        for name in names:
            path = self.folder / _key(name)
            if os.path.lexists(path):
                if not self.owns(name):
                    raise self._refusal(name)
            elif not (above := next(each for each in path.parents if os.path.lexists(each))).is_dir():
                raise InputError(f"{above} is a file, where a folder is needed. {self._fix}")

    def owns(self, name: Name) -> bool:
        """Whether the file is there, and holds what we wrote."""
        return self._record_of(_key(name), trust_times=False) is not None

    def holds(self, name: Name, content: bytes) -> bool:
        """Whether the file, ours or not, is there with this very content."""
        path = self.folder / _key(name)
        return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content

    def names(self) -> list[str]:
        """Of the files that are ours."""
        return [name for name in sorted(self._listed()) if self.owns(name)]

    def write(self, name: Name, content: bytes | str, is_data: bool = False) -> None:
        with self.replacing(name, is_data) as file:
            file.write(files.as_bytes(content))

    def replacing(self, name: Name, is_data: bool = False) -> AbstractContextManager[BinaryIO]:
        """A file to write, which takes its place only once it is complete. `is_data` marks labels to train on."""
        key = _key(name)
        path = self.folder / key

        def approve(complete: Path) -> bool:
            record = _new_record(key, complete, is_data)
            if os.path.lexists(path) and not self.owns(key):
                if path.is_file() and files.content_hash(path) == record.sha1:
                    return False  # The user's file says the same, and stays theirs.
                raise self._refusal(key)
            self._append([record])
            return True

        return files.replacing(path, approve)

    def remove(self, name: Name) -> None:
        """Deletes the file if it is ours. One of the user's is left alone."""
        if self.owns(name):
            (self.folder / name).unlink(missing_ok=True)

    def adopt(self, names: Iterable[Name]) -> None:
        """Takes as ours the files of a version that kept no manifest. A name that is listed already is passed over."""
        listed = self._listed()
        keys = [key for key in map(_key, names) if key not in listed and _is_plain_file(self.folder / key)]
        if keys:
            self._append([_new_record(key, self.folder / key) for key in keys])

    def adopt_marked(self, marks: Mapping[str, str]) -> list[str]:
        """`adopt` for each name whose file holds the text by which it is known to be ours. Gives those names."""
        unlisted = [name for name in marks if name not in self._listed() and _is_plain_file(self.folder / name)]
        marked = [name for name in unlisted if marks[name].encode() in (self.folder / name).read_bytes()]
        self.adopt(marked)
        return marked

    def _refusal(self, name: Name) -> InputError:
        why = "has been changed since squeezedet wrote it" if _key(name) in self._listed() else "is not squeezedet's"
        return InputError(f"{self.folder / name} {why}, and would be replaced. {self._fix}")

    def _record_of(self, key: str, trust_times: bool) -> _Record | None:
        path = self.folder / key
        if not _is_plain_file(path):
            return None
        state = path.stat()
        alike = [record for record in self._listed().get(key, ()) if record.size == state.st_size]
        if trust_times and alike and alike[-1].mtime_ns == state.st_mtime_ns:
            return alike[-1]
        sha1 = files.content_hash(path) if alike else None
        # Read again: another process may have put a newer file there meanwhile.
        return next((record for record in self._listed().get(key, ()) if record.sha1 == sha1), None)

    def _listed(self) -> dict[str, list[_Record]]:
        """The manifest, with whatever any process has added since it was last read."""
        path = self.folder / MANIFEST
        with self._lock:
            if _is_plain_file(path) and path.stat().st_size > self._read_to:
                with path.open("rb") as manifest:
                    manifest.seek(self._read_to)
                    whole, end, _ = manifest.read().rpartition(b"\n")
                self._read_to += len(whole) + len(end)
                for line in whole.splitlines():
                    with suppress(ValueError, RecursionError):  # A line that a kill cut short lists nothing.
                        record = msgspec.convert(json.loads(line), _Record)
                        self._records[_key(record.name)].append(record)
        return self._records

    def _append(self, records: list[_Record]) -> None:
        lines = "".join(f"{json.dumps(msgspec.to_builtins(record))}\n" for record in records)
        descriptor = os.open(self.folder / MANIFEST, os.O_RDWR | os.O_APPEND | os.O_CREAT | os.O_NOFOLLOW, 0o666)
        with os.fdopen(descriptor, "ab") as manifest:
            size = os.fstat(descriptor).st_size
            cut_short = size and os.pread(descriptor, 1, size - 1) != b"\n"
            manifest.write((f"\n{lines}" if cut_short else lines).encode())


def written_files(folder: Path) -> set[Path]:
    """Every file at any depth under `folder` that we wrote, as `folder / name`, so that none is read as data.

    Labels that were written to be trained on do count as data, when `folder` is where they were asked for.
    """
    return _written_under(folder, ())


def _written_under(folder: Path, above: tuple[Path, ...]) -> set[Path]:
    """`above` is the real folders whose links led here."""
    real, found = folder.resolve(), set[Path]()
    if any(each.is_relative_to(real) for each in above):
        return found
    places = list(real.parents)
    for place, folders, names in os.walk(real):
        if MANIFEST in names:
            places.append(Path(place))
        for link in filter(Path.is_symlink, (Path(place, name) for name in folders)):
            found |= _written_under(folder / link.relative_to(real), (*above, link.parent))
    for outputs in map(Outputs, places):
        with suppress(PermissionError):
            for name in list(outputs._listed()):
                path = outputs.folder / name
                record = path.is_relative_to(real) and outputs._record_of(name, trust_times=True)
                if record and not (record.is_data and real.is_relative_to(outputs.folder)):
                    found.add(folder / path.relative_to(real))
    return found


def _key(name: Name) -> str:
    path = PurePosixPath(name)
    if path.is_absolute() or ".." in path.parts or not path.parts:
        raise ValueError(f"{name} is not the name of a file within the folder")
    return str(path)


def _is_plain_file(path: Path) -> bool:
    """We write no links, so a link is always the user's."""
    return os.path.isfile(path) and not path.is_symlink()  # noqa: PTH113 - it takes any error for a no


def _new_record(key: str, path: Path, is_data: bool = False) -> _Record:
    state = path.stat()
    return _Record(key, files.content_hash(path), state.st_size, state.st_mtime_ns, is_data)
