"""Where a trained detector still goes wrong on its training pictures, so that more windows can be placed there."""

from collections.abc import Sequence

import numpy as np

from compress.data.boxes import Detections
from compress.data.dataset import Dataset, Sample
from compress.data.mosaic import HardExamples, Spots, rarity
from compress.metrics.matches import Kind, match_detections
from compress.metrics.overlaps import labels_of, overlaps_of

_LEAST = 0.25  # the weight of an object that is found perfectly, beside 1 more for one that is missed


def hard_examples_in(data: Dataset, samples: Sequence[Sample], found: Sequence[Detections]) -> HardExamples:
    """Hard-example mining. A mistake weighs about what it costs in AP: an object by the share of its class that
    outscores it, and a false alarm by the share that it outscores."""
    matches = match_detections(data, overlaps_of(labels_of(samples), found))
    labels, said = matches.overlaps.labels, matches.overlaps.found
    own = labels.indices({name: i for i, name in enumerate(data.classes)})
    scores, right = np.zeros(len(own)), matches.kind == Kind.RIGHT
    scores[matches.label[right]] = said.scores[right]

    hardness, harm = np.zeros(len(own)), np.zeros(len(said))
    for kind in np.unique(matches.classes[matches.classes >= 0]):
        counted, alarms = matches.classes == kind, said.labels == kind
        rising = np.sort(scores[counted & (scores > 0)])
        hardness[counted] = (1 - np.searchsorted(rising, scores[counted], "right") / max(len(rising), 1)) ** 2
        harm[alarms] = np.searchsorted(rising, said.scores[alarms]) / counted.sum()

    learnt = (own >= 0) & ~labels.difficult
    wrong = (matches.kind > Kind.IGNORED) & (harm > 0)
    weight = rarity(own[learnt], len(data.classes))
    return HardExamples(
        Spots(labels.picture[learnt], labels.boxes[learnt], (_LEAST + hardness[learnt]) * weight[own[learnt]]),
        Spots(matches.overlaps.picture[wrong], said.boxes[wrong], harm[wrong] * weight[said.labels[wrong]]),
    )
