"""No published checkpoint can be part of the project, so these are saved by the calls that each project uses."""

import numpy as np
import pytest

from compress.errors import InputError
from compress.lite.export import export
from compress.lite.runner import LiteDetector
from compress.methods.calibrate import calibrated
from compress.models.imported import any_weights
from compress.system.framework import model_optimization, tf
from compress.tasks.convdet.task import head_of
from compress.training.network import Network

ANCHORS = ((56, 30), (40, 40), (32, 50))


def keras_model(detector):
    """Stock Keras 2 layers, named as squeezedet-keras names them: all but the first."""
    layers = model_optimization()[1].layers

    def conv(name, x, stride=1, activation="relu"):
        kernel, own = detector.kernels[name], None if name == "conv1" else name
        x = (layer := layers.Conv2D(kernel.shape[3], kernel.shape[0], stride, "same", activation=activation, name=own))(
            x
        )
        layer.set_weights([kernel, detector.biases[name]])
        return x

    picture = layers.Input((128, 192, 3))
    x = layers.MaxPool2D(3, 2, "same")(conv("conv1", picture, 2))
    for fire in (f"fire{number}" for number in range(2, 12)):
        x = conv(f"{fire}/squeeze1x1", x)
        x = layers.concatenate([conv(f"{fire}/expand1x1", x), conv(f"{fire}/expand3x3", x)])
        x = layers.MaxPool2D(3, 2, "same")(x) if fire in ("fire3", "fire5") else x
    return model_optimization()[1].Model(picture, conv("conv12", x, activation=None))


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
    assert np.allclose(Network(detector)(examples[:2])[0], wanted, rtol=1e-3, atol=1e-3)
    assert (detector.task.anchor_centres, detector.task.classes[0]) == ("spread", "car")


def test_a_checkpoints_geometry_is_asked_for_and_never_guessed(checkpoint):
    with pytest.raises(InputError, match="--input_size=1242x375"):
        any_weights(checkpoint, anchors=ANCHORS)
    with pytest.raises(InputError, match="--anchors and --head_classes"):
        any_weights(checkpoint, (1248, 384))
    assert head_of(any_weights(checkpoint, (1242, 375), anchors=ANCHORS)).grid == (76, 22)
    assert head_of(any_weights(checkpoint, (1248, 384), anchors=ANCHORS)).grid == (78, 24)


@pytest.mark.parametrize("save", ["save_weights", "save"])
@pytest.mark.filterwarnings("ignore:You are saving your model")
def test_squeezedet_keras_standardises_each_picture(narrow, examples, tmp_path, save):
    getattr(model := keras_model(narrow), save)(str(path := tmp_path / "model.10-3.21.hdf5"))
    detector = any_weights(path, (192, 128), anchors=ANCHORS)
    assert detector.task.classes == ("cyclist", "pedestrian", "car")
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
