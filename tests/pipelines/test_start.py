from dataclasses import replace

import pytest

from compress.data.fitting import Shapes
from flags.run import RunFlags
from pipelines.run.start import starting_detector


@pytest.mark.parametrize(
    ("classes", "flag", "width"), [(3, None, 72), (5, None, 90), (6, None, 51), (300, None, 345), (6, False, 99)]
)
def test_anchors_share_their_logits_when_there_are_many_classes(scene_data, classes, flag, width):
    data = replace(scene_data, classes=(*scene_data.classes, *map(str, range(classes)))[:classes])
    flags = RunFlags(backbone="none", shared_classes=flag)
    detector, _ = starting_detector(flags, None, data, Shapes(data.samples, data.classes), True)
    assert detector.kernels["conv12"].shape == (3, 3, 768, width)
