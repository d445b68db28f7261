"""No published checkpoint can be part of the project, so these are saved by the calls that each project uses."""

import numpy as np
import pytest

from compress.errors import InputError
from compress.lite.export import export
from compress.lite.runner import LiteDetector
from compress.methods.calibrate import calibrated
from compress.models.graph import walk
from compress.models.imported import any_weights
from compress.models.network import Network
from compress.system.framework import keras, tf

ANCHORS = ((56, 30), (40, 40), (32, 50))


def keras_model(detector):
    """Stock Keras layers, named as squeezedet-keras names them: all but the first."""

    def conv(node, x):
        kernel = detector.kernels[node.name]
        name = None if node.name == "conv1" else node.name
        layer = keras.layers.Conv2D(
            kernel.shape[3], node.size, node.stride, "same", activation=node.activation, name=name
        )
        x = layer(x)
        layer.set_weights([kernel, detector.biases[node.name]])
        return x

    picture = keras.Input((128, 192, 3))
    outputs = walk(
        detector.graph,
        picture,
        conv,
        lambda _, x: keras.layers.MaxPool2D(3, 2, "same")(x),
        lambda _, parts: keras.layers.concatenate(parts),
    )
    return keras.Model(picture, outputs["conv12"])


@pytest.fixture
def checkpoint(narrow, tmp_path):
    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        for name in narrow.kernels:
            tf.compat.v1.Variable(narrow.kernels[name], name=f"{name}/kernels")
            tf.compat.v1.Variable(narrow.biases[name], name=f"{name}/biases")
        tf.compat.v1.Variable(0, name="global_step")
        session.run(tf.compat.v1.global_variables_initializer())
        tf.compat.v1.train.Saver().save(session, str(tmp_path / "model.ckpt"), global_step=87000)
    return tmp_path / "model.ckpt-87000"


def test_the_papers_checkpoint_reads_bgr_less_the_mean(checkpoint, narrow, examples):
    detector = any_weights(checkpoint.with_name(f"{checkpoint.name}.index"), (192, 128), "same", anchors=ANCHORS)
    wanted = keras_model(narrow)(examples[:2, ..., ::-1] - np.array([103.939, 116.779, 123.68]))
    assert np.allclose(Network(detector).call(examples[:2]), wanted, rtol=1e-3, atol=1e-3)
    assert (detector.description.anchor_centres, detector.description.classes[0]) == ("spread", "car")


def test_a_checkpoints_geometry_is_asked_for_and_never_guessed(checkpoint):
    with pytest.raises(InputError, match="--input_size=1242x375"):
        any_weights(checkpoint, anchors=ANCHORS)
    with pytest.raises(InputError, match="--anchors and --head_classes"):
        any_weights(checkpoint, (1248, 384))
    assert any_weights(checkpoint, (1242, 375), anchors=ANCHORS).head().grid == (76, 22)
    assert any_weights(checkpoint, (1248, 384), anchors=ANCHORS).head().grid == (78, 24)


@pytest.mark.parametrize("save", ["save_weights", "save"])
@pytest.mark.filterwarnings("ignore:You are saving your model")
def test_squeezedet_keras_standardises_each_picture(narrow, examples, tmp_path, save):
    getattr(model := keras_model(narrow), save)(str(path := tmp_path / "model.10-3.21.hdf5"))
    detector = any_weights(path, (192, 128), anchors=ANCHORS)
    assert detector.description.classes == ("cyclist", "pedestrian", "car")
    pair = np.stack([(bgr - bgr.mean()) / bgr.std() for bgr in examples[:2, ..., ::-1]])
    wanted = model(pair).numpy()[:1] - narrow.biases["conv12"]
    for each, share in ((detector, 0.001), (calibrated(detector, list(examples[:2])), 0.3)):
        answer = np.concatenate(LiteDetector(export(each, False)).answer(examples[0]), -1) - narrow.biases["conv12"]
        assert (answer - wanted).std() < share * wanted.std()


@pytest.mark.parametrize("name", ["notes.hdf5", "notes.ckpt-1", "missing"])
def test_other_files_are_refused(tmp_path, name):
    if name != "missing":
        (tmp_path / name).write_text("no weights here")
    with pytest.raises(InputError, match=f"{name}: not SqueezeDet weights"):
        any_weights(tmp_path / name, (1248, 384))
