from dataclasses import replace

import pytest

from compress.data.fitting import Shapes
from compress.errors import InputError
from compress.stages.settings import Settings
from compress.stages.start import starting_model


def started(data, **flags):
    settings = Settings.of({"model": "squeezedet", "backbone": "none"} | flags, has_weights=False)
    return starting_model(settings, None, data, Shapes(data.samples, data.classes)).model


@pytest.mark.parametrize(
    ("classes", "flag", "width"), [(3, None, 72), (5, None, 90), (6, None, 51), (300, None, 345), (6, False, 99)]
)
def test_anchors_share_their_logits_when_there_are_many_classes(scene_data, classes, flag, width):
    data = replace(scene_data, classes=(*scene_data.classes, *map(str, range(classes)))[:classes])
    assert started(data, shared_classes=flag).kernels["conv12"].shape == (3, 3, 768, width)


def test_a_crowded_picture_gets_room_for_all_its_objects(scene_data):
    assert started(scene_data).task.max_detections == 100
    first, *rest = (sample for sample in scene_data.samples if sample.labels)
    crowded = replace(scene_data, samples=(replace(first, labels=first.labels[:1] * 400), *rest))
    task = started(crowded).task
    assert (task.max_detections, task.candidates) == (600, 1800)


@pytest.mark.parametrize("flag", ["input_size", "crop_size"])
def test_a_size_past_the_limit_is_refused(scene_data, flag):
    with pytest.raises(InputError, match=f"--{flag} is past the limit"):
        started(scene_data, **{flag: (8192, 8192)})
