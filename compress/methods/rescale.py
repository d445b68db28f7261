"""Changing the scale of channels without changing what the network computes (Nagel et al. 2019).

ReLU and max pooling commute with a positive factor, so a channel can be multiplied by one if its readers divide by it.
"""

from collections.abc import Mapping

import numpy as np

from compress.models.detector import Detector
from compress.models.graph import convs, producers, scale_groups
from compress.models.network import Network


def rescale(detector: Detector, gains: Mapping[str, np.ndarray | float]) -> Detector:
    """Multiplies the named layers' outputs by their gains: one for the layer, or one for each channel."""
    shapes, sources = detector.shapes(), producers(detector.graph)
    gain = {name: np.broadcast_to(gains.get(name, 1.0), shape[2]) for name, shape in shapes.items()}
    kernels, biases = {}, {}
    for layer in convs(detector.graph):
        read = np.concatenate([gain[name] for name in sources[layer.source]])
        kernels[layer.name] = detector.kernels[layer.name] / read[:, None] * gain[layer.name]
        biases[layer.name] = detector.biases[layer.name] * gain[layer.name]
    return detector.with_weights(kernels, biases)


def unit_gains(detector: Detector, pixels: np.ndarray) -> dict[str, float]:
    """Gains that give each layer's output a root mean square of one on `pixels` [n, height, width, 3]."""
    outputs = Network(detector).activations(pixels)
    gains: dict[str, float] = {}
    for group in scale_groups(detector.graph):
        power = np.concatenate([np.square(outputs[name]).mean((0, 1, 2)) for name in group]).mean()
        gains |= dict.fromkeys(group, float(power**-0.5) if power else 1.0)
    return gains
