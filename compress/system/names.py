"""Paths as pages and JSON show them: valid text that does not tell where things lie on this machine."""

import os
from collections.abc import Iterable
from pathlib import Path


def printable(name: str | Path) -> str:
    r"""With each byte of a file's name that is not UTF-8 written as \xe9."""
    return os.fsencode(name).decode(errors="backslashreplace")


def shown(path: Path) -> str:
    """A path that is never absolute. See `ShownPaths`."""
    return ShownPaths([path])(path)


class ShownPaths:
    """Shows the paths that a command was given, and those under them.

    A relative path stays as it was typed. An absolute one is taken from the working folder if it lies there, and
    otherwise from the deepest folder that holds all such paths, so that different files keep different names.
    """

    def __init__(self, given: Iterable[Path]) -> None:
        self._here = Path.cwd()
        outside = [path.parent for path in given if path.is_absolute() and not self._is_here(path)]
        self._base = Path(os.path.commonpath(outside)) if outside else self._here

    def __call__(self, path: Path) -> str:
        if path.is_absolute():
            path = path.relative_to(self._here if self._is_here(path) else self._base)
        return printable(path)

    def within(self, message: str, path: Path) -> str:
        """A message about `path`, wherever it names it."""
        return printable(message.replace(str(path), self(path)))

    def _is_here(self, path: Path) -> bool:
        return path.is_relative_to(self._here) and self._here != self._here.parent
