"""Finding the application module of a Gradle project, without running Gradle."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from compress.errors import InputError
from compress.system.files import read_text

_BUILD_FILES = ("build.gradle.kts", "build.gradle")
_NOT_MODULES = {"build", "buildSrc", "build-logic", "src", "node_modules"}
_MAX_DEPTH = 4
_MAX_BYTES = 10_000_000
_STRING_OR_COMMENT = re.compile(r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')|//[^\n]*|/\*.*?\*/""", re.DOTALL)
# The plugin by its id or a catalog's alias, unless it is only declared for other modules, or else an app's own id.
_APPLICATION = re.compile(
    r"""\b(?:id|alias|apply[ (]*plugin\s*[:=])[ (]*["']?[\w.-]*(?i:android[._-]?application)"""
    r"(?![^\n;}]*apply[ (]*false)"
    r"|\bapplicationId\b"
)


@dataclass(frozen=True)
class Module:
    build_file: Path
    script: str  # the build file without its comments

    @property
    def folder(self) -> Path:
        return self.build_file.parent

    @property
    def source_set(self) -> Path:
        sources = self.folder / "src"
        multiplatform = (sources / "androidMain").is_dir() and not (sources / "main").is_dir()
        return sources / ("androidMain" if multiplatform else "main")

    @property
    def assets(self) -> Path:
        return self.source_set / "assets"

    @property
    def kotlin_folder(self) -> str:
        return "kotlin" if (self.source_set / "kotlin").is_dir() else "java"

    @property
    def package(self) -> str | None:
        """Its namespace, or in older projects its manifest's package."""
        if named := re.search(r"""\bnamespace[ =(]+["']([\w.]+)["']""", self.script):
            return named[1]
        manifest = self.source_set / "AndroidManifest.xml"
        text = read_text(manifest, _MAX_BYTES) if manifest.is_file() else ""
        named = re.search(r"""<manifest\b[^>]*\spackage\s*=\s*["']([\w.]+)["']""", text)
        return named[1] if named else None

    @property
    def sets_asset_folders(self) -> bool:
        return bool(re.search(r"\bassets\s*[.{]\s*(set)?[sS]rcDirs\b", self.script))

    def dependency(self, library: str) -> str:
        """The line for this module's `dependencies`, in its own Gradle dialect."""
        return f'implementation("{library}")' if self.build_file.suffix == ".kts" else f"implementation '{library}'"


def application_module(project: Path) -> Module:
    if not project.is_dir():
        raise InputError(f"--app={project}: no such folder. Give the folder of an Android project.")
    modules = list(_modules(project))
    found = [module for module in modules if _APPLICATION.search(module.script)]
    if not found:
        cause = "no module in it applies com.android.application" if modules else "no build.gradle(.kts) in it"
        raise InputError(f"--app={project}: {cause}. Give the folder of an Android app's project.")
    if len(found) > 1 and found[0].build_file.parent != project:
        folders = " or ".join(f"--app={module.build_file.parent}" for module in found)
        raise InputError(f"--app={project}: it has {len(found)} application modules. Give {folders}.")
    return found[0]


def _modules(project: Path) -> Iterator[Module]:
    for place, folders, files in os.walk(project):
        deeper = len(Path(place).relative_to(project).parts) < _MAX_DEPTH
        folders[:] = sorted(name for name in folders if deeper and name not in _NOT_MODULES and name[0] != ".")
        if path := next((Path(place, name) for name in _BUILD_FILES if name in files), None):
            yield Module(path, _STRING_OR_COMMENT.sub(lambda match: match[1] or "", read_text(path, _MAX_BYTES)))
