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
    given = {"stages": stages, "minutes": 0, "max_size": 22_000, "speedup": 1.0, "sparsity": 0.3, "clusters": 32}
    settings = Settings.of(given, has_weights=True)
    settings = replace(settings, search=replace(settings.search, bits_a_weight=11.0), budget=replace(settings.budget, bits=6))
    _, slim, pruned, clustered, small = (result.model for result in run_stages(make_plan(scene_data, full, settings)))
    print(full.parameters, slim.parameters)
