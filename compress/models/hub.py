"""Weights that are downloaded from Hugging Face, once, and checked against their hash."""

import hashlib
from pathlib import Path
from typing import NamedTuple

from compress.errors import InputError
from compress.system.files import cache_folder, write
from compress.system.progress import doing


class HubFile(NamedTuple):
    repository: str
    name: str
    sha256: str

    @property
    def fix(self) -> str:
        return (
            f"Give --backbone=FILE with a copy of https://huggingface.co/{self.repository}/resolve/main/{self.name}, "
            "or --backbone=none to train from nothing."
        )

    def cached(self) -> Path:
        """In the user's cache. A copy that has changed there is fetched again."""
        path = cache_folder() / f"{self.repository.rpartition('/')[2]}{Path(self.name).suffix}"
        if not (path.exists() and self._matches(path.read_bytes())):
            content = self._downloaded()
            if not self._matches(content):
                raise InputError(f"--backbone: the download is not the file that we know, by its hash. {self.fix}")
            write(path, content)
        return path

    def _matches(self, content: bytes) -> bool:
        return hashlib.sha256(content).hexdigest() == self.sha256

    def _downloaded(self) -> bytes:
        from huggingface_hub import hf_hub_download

        try:
            with doing("downloading the ImageNet weights"):
                return Path(hf_hub_download(self.repository, self.name)).read_bytes()
        except Exception as error:  # Its errors, and those of the HTTP library under it, have no other common base.
            cause = (str(error).splitlines() or [type(error).__name__])[0].split(". ")[0]
            raise InputError(
                f"--backbone: the ImageNet weights could not be downloaded ({cause}). {self.fix}"
            ) from None
