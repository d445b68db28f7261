import numpy as np
import pytest

from compress.metrics.bootstrap import curves_of, map_differences, weighted_map
from compress.metrics.overlaps import labels_of, overlaps_of
from compress.metrics.scoring import score
from tests.metrics.crowds import crowd

METRICS = ("kitti_ap11", "voc_ap")


def overlaps(data, found):
    return overlaps_of(labels_of(data.samples), found)


def rescored(data, found, draw):
    return score(data, [data.samples[i] for i in draw], [found[i] for i in draw])["map"]


@pytest.mark.parametrize("metric", METRICS)
@pytest.mark.parametrize("seed", range(4))
def test_weighting_pictures_equals_scoring_the_resample(metric, seed):
    data, found = crowd(metric, seed)
    draws = np.random.default_rng(seed).integers(25, size=(5, 25))
    weights = np.stack([np.bincount(draw, minlength=25) for draw in draws], 1, dtype=np.float32)
    quick = weighted_map(data, curves_of(data, overlaps(data, found)), weights)
    assert quick == pytest.approx([rescored(data, found, draw) for draw in draws])


@pytest.mark.parametrize("metric", METRICS)
def test_the_difference_is_that_of_the_reported_maps_even_with_tied_scores(metric):
    data, found = crowd(metric, 0, decimals=1)
    worse, every = [each[1:] for each in found], range(len(found))
    same, lower = map_differences(data, overlaps(data, found), [overlaps(data, found), overlaps(data, worse)])
    assert same == (0, 0, 0)  # Unpaired resamples would give a model a wide interval against itself.
    assert lower.value == pytest.approx(rescored(data, worse, every) - rescored(data, found, every))
    assert lower.low < lower.value < lower.high


def test_the_interval_agrees_with_a_plain_bootstrap():
    data, found = crowd("voc_ap", 1, 40)
    worse = [each[1:] for each in found]
    draws = np.random.default_rng(7).integers(40, size=(150, 40))
    gaps = [rescored(data, worse, draw) - rescored(data, found, draw) for draw in draws]
    (difference,) = map_differences(data, overlaps(data, found), [overlaps(data, worse)])
    assert (difference.high - difference.low) == pytest.approx(2 * 1.96 * np.std(gaps), rel=0.15)
