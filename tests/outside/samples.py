"""A small classifier of colours, its pictures, and what an app can see of a file."""

import numpy as np
from PIL import Image

from compress.lite import metadata
from compress.lite.inspection import buffer_of
from compress.lite.interface import Hints, input_and_labels
from compress.lite.runner import LiteModel, load
from compress.lite.stored import Stored

CLASSES, SIDE = ("red", "green", "blue"), 24
HINTS = Hints((0.0, 1.0), CLASSES)
FLAGS = ("--input_range=0,1", f"--class_names={','.join(CLASSES)}")


def pictures(count, seed=0):
    """Blotches, each picture with more of one colour than of the others."""
    rng, labels = np.random.default_rng(seed), np.arange(count) % 3
    blotches = rng.integers(0, 156, (count, 6, 6, 3)) + 100 * np.eye(3, dtype=int)[labels][:, None, None]
    return blotches.repeat(SIDE // 6, 1).repeat(SIDE // 6, 2).astype(np.uint8), labels


def write_folders(root):
    for number, (pixels, label) in enumerate(zip(*pictures(120), strict=True)):
        (root / CLASSES[label]).mkdir(exist_ok=True)
        Image.fromarray(pixels).save(root / CLASSES[label] / f"{number * 7}.png")
    return root


def classifier(keras, side=SIDE):
    """With a residual block, a depthwise layer, and a tanh, which is not in the table of operators."""
    keras.utils.set_random_seed(0)
    layers, picture = keras.layers, keras.Input((side, side, 3), name="picture")
    x = layers.Conv2D(32, 3, 2, "same", activation="relu")(picture)
    x = layers.Add()([x, layers.Conv2D(32, 3, padding="same")(layers.Conv2D(48, 1, activation="relu")(x))])
    x = layers.ReLU(6.0)(layers.BatchNormalization(momentum=0.5)(layers.DepthwiseConv2D(3, 2)(x)))
    x = layers.GlobalAveragePooling2D()(layers.Conv2D(32, 3, activation="tanh")(x))
    return keras.Model(picture, layers.Dense(3, "softmax", name="colour")(x))


def answers(file, pixels, hints=HINTS):
    """All outputs, in a row for each picture."""
    model = LiteModel(file, input_and_labels(file, "model", hints)[0])
    return np.array([np.concatenate(model.answer(each), None) for each in pixels])


def outward(file):
    """All that an app's code can depend on."""
    interpreter, keys = load(file, 1), ("name", "shape", "shape_signature", "dtype", "quantization")
    ends = (*interpreter.get_input_details(), *interpreter.get_output_details())
    entries = {each.name: buffer_of(file, each.buffer).tobytes() for each in Stored(file).model.metadata or ()}
    return (
        [[str(end[key]) for key in keys] for end in ends],
        interpreter.get_signature_list(),
        entries,
        metadata.files_of(file),
    )
