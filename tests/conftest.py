import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import settings

from compress.data.formats import open_dataset
from compress.data.mosaic import Mosaics
from compress.data.scenes import SIZE, generated_scenes
from compress.data.splits import select
from compress.graph.channels import channel_groups, with_channels
from compress.lite.export import export
from compress.models.architectures import new_detector
from compress.reports.detections import Pictures
from compress.tasks.convdet.task import ConvDet
from compress.training.recipe import Augmentation, Recipe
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


@pytest.fixture
def quick_int8(monkeypatch):
    """Our own int8 in place of the stock converter's, which takes most of a small run's time."""
    from compress.methods.calibrate import calibrated

    def in_int8(model, pictures, with_postprocess):
        return export(calibrated(model, pictures), with_postprocess)

    monkeypatch.setattr("compress.stages.delivery.stock_int8", in_int8)
    monkeypatch.setattr("compress.stages.timings._TRIAL_SECONDS", 1e-6)


@pytest.fixture
def few_examples(monkeypatch):
    """Rough statistics, for tests that ask nothing of accuracy."""
    monkeypatch.setattr("compress.budget.calibration.CalibrationData._count", lambda *_: 24)


@pytest.fixture(scope="session")
def backbone(shared):
    return shared / "weights" / "squeezenet_weights_tf_dim_ordering_tf_kernels_notop.h5"


@pytest.fixture(scope="session")
def scene_data(scenes):
    return open_dataset(scenes)


@pytest.fixture(scope="session")
def mosaics(scene_data):
    return Mosaics(select(scene_data, "train"), scene_data.classes, SIZE)


@pytest.fixture(scope="session")
def narrow(scene_data):
    """An untrained SqueezeDet for the scenes, a quarter as wide, so that tests of training are quick."""
    wide = new_detector("squeezedet", ConvDet(scene_data.classes, ((56, 30), (40, 40), (32, 50))), SIZE)
    thin = with_channels(
        wide, {name: np.arange(max(12, each.size // 4)) for name, each in channel_groups(wide).items()}
    )
    return thin.with_weights({name: kernel * 1.8 for name, kernel in thin.kernels.items()})


@pytest.fixture(scope="session")
def trained(narrow, mosaics):
    """`narrow`, trained until it finds most of the scenes' objects."""
    from compress.training.loop import Job, train

    return train(Job(narrow, Recipe(augmentation=Augmentation(context=0, corruption=0)), 400), mosaics)[0]


@pytest.fixture(scope="session")
def examples(mosaics):
    rng = np.random.default_rng(0)
    return np.stack([mosaics.example(Augmentation(context=0, corruption=0), rng).pixels for _ in range(96)])


@pytest.fixture(scope="session")
def map_of(scene_data):
    """The mAP of a detector's .tflite file on the scenes' val split."""
    samples = select(scene_data, "val")
    pictures = Pictures(scene_data, "val", samples)
    return lambda detector: detector.task.score(export(detector), pictures)
