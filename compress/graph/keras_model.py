"""A model as a Keras functional model of stock layers."""

from typing import Any

import numpy as np

from compress.errors import InputError
from compress.graph.forward import run_nodes
from compress.graph.model import FLAT_PICTURE, Model
from compress.graph.node import INPUT, Node, Unsupported


def to_keras(model: Model, keras: Any = None) -> Any:
    """From RGB pixels of 0 to 255 to the model's raw outputs. `keras` is the module to build with: by default
    `keras`, and for TFMOT `tf_keras`."""
    if keras is None:
        import keras  # type: ignore[no-redef]
    layers, (mean, std, standardised) = keras.layers, model.normalisation

    def step(node: Node, inputs: list[Any]) -> Any:
        return node.in_keras(layers, *inputs, *model.weights_of(node))

    x = pixels = keras.Input(model.shapes[INPUT][1:], name="image")
    if standardised:
        x = layers.LayerNormalization((1, 2, 3), FLAT_PICTURE, center=False, scale=False)(x)
    x = layers.Rescaling(np.divide(1, std).tolist(), (-np.divide(mean, std)).tolist())(x)
    try:
        values = run_nodes(model.nodes, {INPUT: x}, step)
    except Unsupported as error:
        raise InputError(f"This model has no Keras form: {error}. Export it as a .tflite file.") from None
    outputs = [values[name] for name in model.outputs]
    return keras.Model(pixels, outputs if len(outputs) > 1 else outputs[0])
