import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from compress.data.boxes import Detections, covered, giou, iou, suppress, voted

boxes = st.tuples(*[st.integers(0, 50)] * 2, *[st.integers(1, 30)] * 2).map(
    lambda b: np.array([b[0], b[1], b[0] + b[2], b[1] + b[3]], float)
)


def painted(box):
    mask = np.zeros((80, 80), bool)
    mask[int(box[1]) : int(box[3]), int(box[0]) : int(box[2])] = True
    return mask


@given(boxes, boxes)
def test_overlaps_equal_counting_pixels(a, b):
    both, either = (painted(a) & painted(b)).sum(), (painted(a) | painted(b)).sum()
    hull = painted([*np.minimum(a, b)[:2], *np.maximum(a, b)[2:]]).sum()
    assert iou(a, b) == pytest.approx(both / either)
    assert covered(a, b) == pytest.approx(both / painted(a).sum())
    assert giou(a, b) == pytest.approx(both / either - (hull - either) / hull)


def test_suppression_stays_within_a_class():
    found = Detections(
        np.array([[0, 0, 10, 10], [1, 0, 11, 10], [1, 0, 11, 10]]), np.array([0, 0, 1]), np.array([3, 2, 1])
    )
    assert suppress(found, 0.5, 10).scores.tolist() == [3, 1]
    assert suppress(found, 0.9, 2).scores.tolist() == [3, 2]


def test_a_box_moves_toward_those_of_its_class_that_it_suppresses():
    boxes = np.array([[0, 0, 10, 10], [1, 0, 11, 10], [2, 0, 12, 10], [8, 0, 18, 10], [5, 5, 5, 5]], float)
    every = Detections(boxes, np.array([0, 0, 1, 0, 0]), np.array([0.8, 0.4, 0.4, 0.3, 0.2]))
    result = voted(suppress(every, 0.5, 9), every, 0.5)
    assert result.boxes == pytest.approx(np.array([[0.2, 0, 10.2, 10], *boxes[2:]]))
