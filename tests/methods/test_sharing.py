from functools import partial

import numpy as np
import pytest

from compress.graph.operators.layers import Conv
from compress.methods.even_clusters import evenly_clustered
from compress.methods.magnitude_pruning import PrunedKernel
from compress.methods.nearest import RoundedKernel, nearest_levels, value_count
from compress.training.kernels import SharedKernel
from compress.training.loop import Job, train
from compress.training.recipe import Recipe

LAYER = Conv("a", ("input",))
KERNEL = np.random.default_rng(0).normal(size=(3, 3, 8, 20)).astype(np.float32)
SPARSE = KERNEL * (np.abs(KERNEL) > 0.8)


def test_pruning_is_gradual_and_ends_with_the_largest_weights():
    kernel, zeros = PrunedKernel(LAYER, KERNEL, 0.75), []
    for progress in (0, 0.1, 0.3, 1):
        kernel.advance(progress)
        zeros.append(float(np.mean(kernel.read() == 0)))
    assert zeros[0] < 0.01 < zeros[1] < zeros[2] < zeros[3] == 0.75
    assert np.array_equal(kernel.read() != 0, np.abs(KERNEL) > np.quantile(np.abs(KERNEL), 0.75))


@pytest.mark.parametrize("kernel", [KERNEL, SPARSE])
def test_clustering_counts_zero_and_keeps_it(kernel):
    shared = evenly_clustered(LAYER, kernel, 16)
    assert value_count(shared) <= 16
    assert np.array_equal(shared == 0, kernel == 0)
    assert np.abs(shared - kernel).max() < np.ptp(kernel) / 12


@pytest.mark.parametrize("bits", range(2, 9))
def test_rounding_gives_at_most_two_to_the_bits_levels(bits):
    levels = nearest_levels(SPARSE, bits)
    rounded = RoundedKernel(LAYER, SPARSE, {"a": levels}, shared=False).read().numpy()
    assert value_count(rounded) <= 2**bits
    assert not rounded[SPARSE == 0].any()
    assert np.square(rounded - SPARSE).mean() < 4 / 4**bits


@pytest.mark.parametrize("rounds", [False, True])
def test_training_moves_shared_values_but_keeps_zeros_and_clusters(narrow, mosaics, rounds):
    start = narrow.with_weights(
        {n: evenly_clustered(LAYER, k * (np.abs(k) > k.std()), 8) for n, k in narrow.kernels.items()}
    )
    levels = {name: nearest_levels(kernel, 3) for name, kernel in start.kernels.items()}
    kernel = partial(RoundedKernel, levels=levels, shared=True) if rounds else SharedKernel
    end = train(Job(start, Recipe("adam", 0.5, warmup=2), 6, kernel=kernel), mosaics)[0]
    for name, before in start.kernels.items():
        after = end.kernels[name]
        assert not after[before == 0].any()
        assert len(np.unique(np.stack([before.ravel(), after.ravel()]), axis=1).T) == len(np.unique(before))
        assert np.abs(after - before).max() > 0
