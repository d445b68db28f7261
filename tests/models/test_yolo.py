import numpy as np
import pytest

from compress.graph.channels import channel_groups, with_channels
from compress.lite.export import export
from compress.lite.inspection import layers_of
from compress.lite.runner import LiteDetector
from compress.methods.channel_pruning import kept_after, ranked_blocks, removal_order, slimmed
from compress.methods.equalise import equalised
from compress.methods.rounding import Rounding
from compress.methods.statistics import LayerStatistics
from compress.models.architectures import new_detector
from compress.tasks.convdet.assignment import Targets, by_cell
from compress.tasks.convdet.head import Head
from compress.tasks.convdet.losses import yolo_loss
from compress.tasks.convdet.task import ConvDet, head_of
from compress.training.loop import Job, train
from compress.training.network import Network
from compress.training.recipe import Augmentation, Recipe

VOC = ConvDet(tuple("abcdefghijklmnopqrst"), ((90, 120), (300, 280)), shared_classes=True)


def thin(model, examples):
    task = ConvDet(("car", "sign", "tree"), ((50, 30), (35, 45)), shared_classes=True)
    wide = new_detector(model, task, (192, 128), confidence=0)
    narrow = with_channels(wide, dict.fromkeys(channel_groups(wide), np.arange(16)))
    return equalised(narrow, examples[:4]).with_weights({"head": narrow.kernels["head"] * 4})


@pytest.mark.parametrize("model", ["fast_yolo", "googlenet"])
def test_the_head_is_7_by_7_by_30_with_028_million_parameters(model):
    detector = new_detector(model, VOC, (448, 448))
    assert detector.shapes["head"] == (1, 7, 7, 30)
    assert round(detector.kernels["head"].size / 1e6, 2) == 0.28


def test_yolos_loss_worked_by_hand():
    head = Head(2, ((16, 16), (32, 16)), "cell", (64, 64), (2, 2), 0.4, 10, shared_classes=True)
    targets = by_cell(head, np.array([[0.0, 0, 8, 8], [4, 8, 36, 24]]), np.array([0, 1]))
    assert targets.labels.tolist() == [1, 1] + [-2] * 6
    loss = yolo_loss(head, np.zeros((1, 2, 2, 12), np.float32), Targets(*(part[None] for part in targets)))
    assert float(loss) / 2 == pytest.approx(5 * (4 / 32) ** 2 + 0.5 + (0.5 - 28 / 36) ** 2 + 0.5 * 7 * 0.25)


def test_fast_yolo_learns_by_its_own_loss(mosaics, examples, map_of):
    recipe = Recipe(loss="yolo", batch=8, augmentation=Augmentation(context=0, corruption=0))
    start = thin("fast_yolo", examples)  # Its six cells cannot hold all of a scene's objects, so it stays poor.
    assert map_of(train(Job(start, recipe, 300), mosaics)[0]) > map_of(start) + 4


@pytest.mark.parametrize("model", ["fast_yolo", "googlenet"])
def test_the_same_methods_and_export_serve_them(model, examples):
    detector = thin(model, examples)
    wanted = Network(detector)(examples[:2])[0].numpy()
    ours, theirs = head_of(detector).detect(wanted[0]), LiteDetector(export(detector)).detect(examples[0])
    assert len(ours) > 0 and np.allclose(ours.boxes, theirs.boxes, atol=1e-4)
    assert np.array_equal(ours.labels, theirs.labels)

    moments = LayerStatistics(detector, examples[2:66]).moments(detector)
    slim = slimmed(
        detector, moments, kept_after(detector, removal_order(detector, ranked_blocks(detector, moments), 1)[:1])
    )
    file = export(Rounding(slim, examples[2:66], list(examples[:8]), 6).at(1e-10), with_postprocess=False)
    assert slim.parameters < detector.parameters and max(layer.levels for layer in layers_of(file)) <= 64
    offsets = LiteDetector(file).answer(examples[0])[2]
    assert np.corrcoef(offsets.ravel(), wanted[0, ..., -8:].ravel())[0, 1] > 0.9
