import json
from pathlib import Path
from typing import NamedTuple

import pytest
from hypothesis import settings

from compress.data.scenes import generated_scenes
from pipelines.cli import main

settings.register_profile("seeded", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def shared():
    """Real pictures and reference weights, which cannot be part of the project."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the reference data and weights in ../shared")
    return folder


@pytest.fixture(scope="session")
def scenes(tmp_path_factory):
    return generated_scenes(tmp_path_factory.mktemp("scenes"), train=120, val=30)


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)

    def refused(self, *words):
        """Whether this was status 2 with one line that holds all the words."""
        return self.status == 2 and self.err.count("\n") == 1 and all(word in self.err for word in words)


@pytest.fixture
def squeezedet(capsys):
    """Calls the command in this process."""

    def call(*arguments):
        capsys.readouterr()
        return Outcome(main([str(argument) for argument in arguments]), *capsys.readouterr())

    return call
