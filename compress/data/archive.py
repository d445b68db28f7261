"""Unpacking a zipped data set into the cache."""

import hashlib
import lzma
import shutil
import tempfile
import zlib
from contextlib import suppress
from pathlib import Path, PurePosixPath, PureWindowsPath
from zipfile import BadZipFile, ZipFile, ZipInfo

from filelock import FileLock

from compress.data.listing import MAX_FILES
from compress.errors import InputError
from compress.system.files import cache_folder
from compress.system.progress import bar

MAX_BYTES = 200_000_000_000
MAX_GROWTH, _ANY_GROWTH_BYTES = 100, 1_000_000_000
MAX_DEPTH = 50
_UTF8_FLAG = 0x800


def unpacked(path: Path) -> Path:
    """The folder of the zip's files. It is named for their checksums, so a zip is unpacked once."""
    try:
        with ZipFile(path) as archive:
            members = {_name(path, each): each for each in archive.infolist() if each.filename[-1:] not in "/\\"}
            contents = repr([(name, each.CRC, each.file_size) for name, each in members.items()])
            folder = cache_folder() / "unzipped" / hashlib.sha1(contents.encode()).hexdigest()[:16]
            if not folder.exists():
                folder.parent.mkdir(exist_ok=True)
                _check_limits(path, list(members.values()))
                with FileLock(folder.with_suffix(".lock")):
                    if not folder.exists():
                        _unpack(archive, members, folder)
    except (BadZipFile, zlib.error, lzma.LZMAError, EOFError, NotImplementedError, ValueError, OSError) as error:
        cause = error.strerror if isinstance(error, OSError) and error.strerror else error
        raise InputError(f"{path}: cannot be unpacked ({cause}). Unpack it yourself, and give the folder.") from None
    return folder


def _name(path: Path, member: ZipInfo) -> PurePosixPath:
    stated = member.filename
    if not member.flag_bits & _UTF8_FLAG:
        with suppress(UnicodeError):  # Python reads such a name as code page 437, but macOS writes UTF-8 there.
            stated = stated.encode("cp437").decode()
    name = PurePosixPath(stated.replace("\\", "/"))
    if PureWindowsPath(stated).anchor or ".." in name.parts:
        raise InputError(f"{path}: {stated!r} would be unpacked outside its folder. Zip the set again.")
    if len(name.parts) > MAX_DEPTH:
        raise InputError(f"{path}: its folders nest past the limit of {MAX_DEPTH}. Is it the right file?")
    if member.flag_bits & 1:
        raise InputError(f"{path}: it needs a password. Unpack it yourself, and give the folder.")
    return name


def _check_limits(path: Path, members: list[ZipInfo]) -> None:
    """The sizes that a zip states can be trusted, since no more than they say is ever read."""
    size = sum(member.file_size for member in members)
    most = min(MAX_BYTES, max(_ANY_GROWTH_BYTES, MAX_GROWTH * path.stat().st_size))
    for count, limit, what in ((len(members), MAX_FILES, "files"), (size, most, "bytes")):
        if count > limit:
            raise InputError(
                f"{path}: it unpacks to {count:,} {what}, past the limit of {limit:,}. "
                "If you trust it, unpack it yourself."
            )
    if size > shutil.disk_usage(cache_folder()).free:
        raise InputError(f"{path}: {cache_folder()} has no room for its {size:,} bytes. Unpack it elsewhere yourself.")


def _unpack(archive: ZipFile, members: dict[PurePosixPath, ZipInfo], folder: Path) -> None:
    """Whole or not at all. A link becomes a plain file, so nothing leads out of the folder."""
    with tempfile.TemporaryDirectory(dir=folder.parent) as scratch:
        (partial := Path(scratch) / "files").mkdir()
        for name, member in bar("unpacking", members.items(), len(members), delay=1):
            (partial / name).parent.mkdir(parents=True, exist_ok=True)
            with archive.open(member) as source, (partial / name).open("xb") as target:
                shutil.copyfileobj(source, target)
        partial.rename(folder)
