"""The int8 range of each activation."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from compress.models.detector import Detector
from compress.models.graph import convs, scale_groups
from compress.models.network import Network
from compress.tasks.convdet.head import CANDIDATES, SCORE_FLOOR


def calibrated(detector: Detector, pictures: Sequence[np.ndarray]) -> Detector:
    """`detector` with the ranges that its activations need on `pictures`, which makes it export as int8."""
    network, head = Network(replace(detector, ranges={})), detector.head()
    groups = scale_groups(detector.graph)
    leaks = {layer.name for layer in convs(detector.graph) if layer.activation == "leaky"}
    peaks, answers = [], []
    for pair in np.array_split(np.stack(pictures), max(1, len(pictures) // 2)):
        outputs = network.activations(pair)
        sides = {n: np.stack([f(outputs[n], (1, 2, 3)) for f in (np.min, np.max)], 1) for g in groups for n in g}
        peaks += list(np.stack([np.max([np.abs(sides[name]) for name in group], 0) for group in groups], 1))
        logits, confidence, offsets = head.split(outputs[detector.graph[-1].name].numpy())
        best = np.argsort(-confidence)[: len(pair) * CANDIDATES // 3]
        answers.append((logits[best], confidence[best], offsets[best]))
    # A typical picture's peak: the rarer ones above it lose less by clipping than the rest would by a coarser step.
    ranges: dict[str, tuple[float, float]] = {}
    for group, (below, above) in zip(groups, np.quantile(peaks, 0.75, axis=0).tolist(), strict=True):
        ranges |= dict.fromkeys(group, (-below if leaks & set(group) else 0.0, max(above, 1e-3)))

    # Only anchors that can become detections count. The rest reach far wider, and would coarsen the grid.
    logits, confidence, offsets = (np.concatenate(part) for part in zip(*answers, strict=True))
    floor = float(np.log(SCORE_FLOOR)) - 1
    ranges["confidence"] = (floor, max(float(confidence.max()), 0.0) + 1)
    for name, values in (("logits", logits), ("offsets", offsets)):
        low, high = np.quantile(values, [0.001, 0.999])
        ranges[name] = (min(1.25 * float(low), -1.0), max(1.25 * float(high), 1.0))
    return replace(detector, ranges=ranges)
