import numpy as np
import pytest

from compress.system.framework import tf
from tests.outside.samples import classifier, pictures, write_folders


@pytest.fixture(scope="session")
def folders(tmp_path_factory):
    return write_folders(tmp_path_factory.mktemp("colours"))


@pytest.fixture(scope="session")
def keras_model():
    """Keras 3, and trained until it tells the colours apart."""
    import keras

    model, (pixels, labels) = classifier(keras), pictures(96, seed=1)
    model.compile(keras.optimizers.Adam(0.01), "sparse_categorical_crossentropy")
    model.fit(pixels / 255, labels, epochs=20, verbose=0)
    return model


@pytest.fixture(scope="session")
def files(keras_model, tmp_path_factory):
    """The classifier as TensorFlow's converter writes it, in each of its types."""
    saved = str(tmp_path_factory.mktemp("saved"))
    keras_model.export(saved, "tf_saved_model", verbose=False)
    small = {"optimizations": [tf.lite.Optimize.DEFAULT]}
    whole = small | {"representative_dataset": lambda: ([np.float32(each[None] / 255)] for each in pictures(20)[0])}
    ends = {kind: dict.fromkeys(("inference_input_type", "inference_output_type"), kind) for kind in ("int8", "uint8")}
    made = {}
    for name, settings in {
        "float32": {},
        "float16": small | {"target_spec": tf.lite.TargetSpec(supported_types=[tf.float16])},
        "hybrid": small,
        **{kind: whole | {key: tf.as_dtype(kind) for key in keys} for kind, keys in ends.items()},
    }.items():
        converter = tf.lite.TFLiteConverter.from_saved_model(saved)
        for key, value in settings.items():
            setattr(converter, key, value)
        made[name] = converter.convert()
    return made
