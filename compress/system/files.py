"""Reading users' text files, and writing files so that a kill leaves the old or the new one whole."""

import hashlib
import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from compress.errors import InputError

MAX_TEXT_BYTES = 1_000_000_000


def read_text(path: Path, limit: int = MAX_TEXT_BYTES) -> str:
    """The text of a UTF-8 file of at most `limit` bytes."""
    try:
        if (size := path.stat().st_size) > limit:
            raise InputError(f"{path}: {size:,} bytes is past the limit of {limit:,}. Is it the right file?")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path}: not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None


@contextmanager
def replacing(path: Path, approve: Callable[[Path], bool] = lambda _: True) -> Iterator[BinaryIO]:
    """A file to write, which takes the place of `path` once it is complete and `approve` has agreed to it.

    This is for the cache and other places of our own. Whatever goes where the user says is written by `Outputs`.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")  # Two writers of one file must not share it.
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if approve(partial):
            partial.replace(path)
    except OSError as error:
        if error.filename in (None, str(partial)):
            error.filename = str(path)
        raise
    finally:
        partial.unlink(missing_ok=True)


def write(path: Path, content: bytes | str) -> None:
    with replacing(path) as file:
        file.write(as_bytes(content))


def as_bytes(content: bytes | str) -> bytes:
    return content.encode(errors="backslashreplace") if isinstance(content, str) else content


def content_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha1").hexdigest()


def cache_folder() -> Path:
    folder = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "squeezedet"
    folder.mkdir(parents=True, exist_ok=True)
    return folder
