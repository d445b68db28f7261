"""Keras models and SavedModels become .tflite files, and none of their code is run."""

import numpy as np
import pytest

import compress
from compress.errors import InputError
from compress.lite.inspection import figures_of
from compress.models import converter
from compress.models.converted import as_tflite
from compress.system.framework import model_optimization, tf
from tests.outside.samples import SIDE, answers, classifier, pictures

PIXELS, _ = pictures(6)


@pytest.mark.parametrize(
    ("version", "kind", "name"), [(3, "h5", "m.h5"), (2, "keras", "m.keras"), (2, "saved_model", "saved_model")]
)
def test_either_keras_converts_at_the_size_given(version, kind, name, tmp_path):
    import keras

    model = classifier(keras if version == 3 else model_optimization()[1], side=None)
    model.save(str(tmp_path / name))
    (scratch := tmp_path / "scratch").mkdir()
    file = converter.converted(kind, tmp_path / name, scratch, (SIDE, SIDE))
    np.testing.assert_allclose(answers(file, PIXELS), model(np.float32(PIXELS / 255)), atol=1e-5)


def test_a_pruned_model_keeps_its_zeros(folders, tmp_path):
    tfmot, keras = model_optimization()
    model = tfmot.sparsity.keras.prune_low_magnitude(classifier(keras), tfmot.sparsity.keras.ConstantSparsity(0.7, 0))
    for layer in model.layers[1:]:
        layer.pruning_step.assign(0)
        layer.pruning_obj.conditional_mask_update()
        layer.pruning_obj.weight_mask_op()
    model.save(str(tmp_path / "pruned.h5"))
    original = compress.load_weights(tmp_path / "pruned.h5", input_range=(0, 1))
    small = compress.compressed(original, folders, max_size=9_000)
    assert figures_of(compress.export(original))["sparsity"] > 0.65
    assert small.parameters == original.parameters
    for before, after in zip(original.kernels.values(), small.kernels.values(), strict=True):
        # Channels are reordered, so the zeros are counted by tap.
        assert (np.count_nonzero(after, (2, 3)) <= np.count_nonzero(before, (2, 3))).all()


def test_a_lambda_layer_is_not_run(tmp_path):
    keras, mark = model_optimization()[1], str(tmp_path / "ran")
    layer = keras.layers.Lambda(
        lambda x, path: (__import__("pathlib").Path(path).touch(), x)[1], arguments={"path": mark}
    )
    keras.Sequential([keras.Input((SIDE, SIDE, 3)), layer]).save(str(tmp_path / "m.h5"))
    (tmp_path / "ran").unlink()
    with pytest.raises(InputError, match=r"m\.h5: it holds a Lambda layer"):
        as_tflite(tmp_path / "m.h5")
    assert not (tmp_path / "ran").exists()


def test_a_saved_model_that_writes_files_is_not_run(tmp_path):
    module = tf.Module()
    module.call = tf.function(lambda x: (tf.io.write_file(str(tmp_path / "ran"), ""), x)[1], autograph=False)
    tf.saved_model.save(module, str(tmp_path / "m"), module.call.get_concrete_function(tf.TensorSpec((1, 8, 8, 3))))
    with pytest.raises(InputError, match="operator WriteFile"):
        converter.converted("saved_model", tmp_path / "m", tmp_path, ())


@pytest.mark.parametrize(
    ("name", "fix"),
    [("m.onnx", "onnx2tf"), ("m.pt", "litert-torch"), ("m.keras", "cut short"), ("m.tflite", "not a .tfl")],
)
def test_other_files_are_told_what_to_do(squeezedet, folders, tmp_path, name, fix):
    (tmp_path / name).write_bytes(b"PK\3\4 and no more")
    assert squeezedet("run", f"--weights={tmp_path / name}", f"--data={folders}", f"--out={tmp_path}/run").refused(
        name, fix
    )
