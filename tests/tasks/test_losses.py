import math

import numpy as np
import pytest

from compress.data.dataset import IGNORED
from compress.tasks.convdet.assignment import BACKGROUND, Assigner, Targets
from compress.tasks.convdet.head import Head, decode
from compress.tasks.convdet.losses import aligned_loss, distillation_loss, paper_loss, quality_loss

HEAD = Head(2, ((16, 16), (32, 16)), "cell", (64, 48), (4, 3), 0.4, 10)
SILENT = np.zeros((1, 3, 4, 14), np.float32)


def targets(boxes, labels, per_object=1):
    return Targets(*(part[None] for part in Assigner(HEAD, per_object)(np.array(boxes, float), np.array(labels))))


def test_exp_is_linear_above_one():
    low, high = decode(np.array([0.5, 0]), np.array([0.5, 3]), np.array([10, 10]), np.array([4, 2]))
    assert high - low == pytest.approx([4 * math.exp(0.5), 2 * math.e * 3])
    assert (high + low) / 2 == pytest.approx([12, 10])


def test_spread_anchors_lie_as_in_the_papers_code():
    head = Head(3, ((36, 37),), "spread", (1248, 384), (78, 24), 0.4, 64)
    assert head.anchors_at(np.array([79]))[0][0] == pytest.approx([2 * 1248 / 79, 2 * 384 / 25])


def test_the_papers_rule_picks_the_one_best_anchor():
    labels = targets([[8, 16, 40, 32]], [1]).labels[0]
    assert np.flatnonzero(labels != BACKGROUND).tolist() == [(1 * 4 + 1) * 2 + 1]


def test_an_ignored_region_is_not_background_and_takes_no_objects_anchor():
    labels = targets([[0, 0, 16, 16], [0, 0, 32, 48]], [0, IGNORED]).labels[0].reshape(3, 4, 2)
    assert labels[0, 0, 0] == 0
    assert (labels[1:, :2, 0] == IGNORED).all()
    assert (labels[:, 3] == BACKGROUND).all()


def test_the_losses_worked_by_hand():
    wanted = targets([[16, 16, 32, 28]], [0])  # Three quarters of the anchor at (24, 24), moved up by 2.
    boxes = (2 / 16) ** 2 + math.log(0.75) ** 2
    assert float(paper_loss(HEAD, SILENT, wanted)) == pytest.approx(5 * boxes + math.log(2) + 3.75 / 16 + 100 / 4)
    focal = math.log(2) * (23 * 0.5**2 + 0.25**2)
    assert float(quality_loss(HEAD, SILENT, wanted)) == pytest.approx(2.5 * 0.25 + math.log(2) + 2 * focal)


def test_of_an_objects_anchors_the_one_that_answers_best_takes_it():
    wanted = targets([[16, 16, 32, 32]], [0], per_object=2)  # The square anchor fits exactly, the wide one by half.
    share = 0.5**4
    focal = math.log(2) * (23 * 0.5**2 + (0.5 - share) ** 2)
    expected = math.log(2) + share * (2.5 * 0.5 + math.log(2)) + 2 * focal
    assert float(aligned_loss(HEAD, SILENT, wanted)) == pytest.approx(2 * expected)


@pytest.mark.parametrize("loss", [paper_loss, quality_loss, aligned_loss])
def test_a_picture_with_no_objects_still_teaches_background(loss):
    nothing = targets(np.zeros((0, 4)), [])
    assert 0 < float(loss(HEAD, SILENT - 5, nothing)) < float(loss(HEAD, SILENT, nothing))


def test_distillation_is_least_at_the_teachers_answer():
    taught = np.random.default_rng(0).normal(size=SILENT.shape).astype(np.float32)
    assert float(distillation_loss(HEAD, taught, taught)) == pytest.approx(0, abs=1e-5)
    for part in HEAD.parts.values():
        moved = taught.copy()
        moved[..., part.start] += 0.5
        assert float(distillation_loss(HEAD, moved, taught)) > 0.01
