"""Every compression stage on a network that no method has a branch for: residual, depthwise, and with two outputs."""

from dataclasses import replace

import numpy as np

from compress.data.scenes import SIZE
from compress.graph.forward import activations
from compress.lite.export import export
from compress.lite.inspection import download_bytes, layers_of
from compress.lite.runner import LiteDetector
from compress.stages.plan import make_plan
from compress.stages.runner import run_stages
from compress.stages.settings import Settings
from tests.android.samples import residual_detector


def test_it_goes_through_slim_prune_cluster_and_quantize(scene_data, examples):
    full, stages = replace(residual_detector(), input_size=SIZE), ("slim", "prune", "cluster", "quantize")
    given = {"stages": stages, "minutes": 0, "max_size": 14_000, "sparsity": 0.2, "clusters": 32, "most_splits": 2}
    plan = make_plan(scene_data, full, Settings.of(given, has_weights=True))
    _, slim, pruned, clustered, small = (result.model for result in run_stages(plan))
    assert slim.parameters < full.parameters and small.parameters == slim.parameters
    assert np.mean(np.concatenate([kernel.ravel() for kernel in pruned.kernels.values()]) == 0) >= 0.2
    assert max(layer.levels for model in (clustered, small) for layer in layers_of(export(model))) <= 32
    assert 13_500 < download_bytes(export(small)) <= 14_000
    assert len(LiteDetector(export(small)).detect(examples[0]))
    before, after = (activations(model, examples[:8]) for model in (full, small))
    for name in full.outputs:  # Random weights have nothing to spare, so it only has to stay recognisable.
        centred = [(x[name] - x[name].mean((0, 1, 2))).ravel() for x in (before, after)]
        assert np.corrcoef(centred)[0, 1] > 0.7
