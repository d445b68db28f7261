"""The process that turns a Keras model or a SavedModel into a float32 .tflite file, and runs no code from it.

Its arguments: the kind of file, its path, the file to write, and perhaps the input's width and height.
"""

import json
import sys
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import h5py

from compress.errors import InputError
from compress.models.converted import REFUSED
from compress.system.framework import model_optimization, tf

_FIX = "Convert it to .tflite yourself, with tf.lite.TFLiteConverter."
_CODE_LAYERS = ("Lambda", "__lambda__", "TorchModuleWrapper", "TFSMLayer", "TensorFlowOpLayer")
_OWN_PACKAGES = ("keras", "tf_keras", "tensorflow_model_optimization")
# Keras 2 keeps a bare TensorFlow call as its name. These only compute.
_PURE_PREFIXES = (
    "math.",
    "nn.",
    "linalg.",
    "__operators__.",
    "image.resize",
    "compat.v1.nn.",
    "compat.v1.image.resize",
)
_PURE_CALLS = {"cast", "clip_by_value", "concat", "expand_dims", "gather", "identity", "pad", "reshape", "shape"}
_PURE_CALLS |= {"split", "squeeze", "stack", "tile", "transpose", "unstack", "convert_to_tensor"}
_WRITING = ("SaveV2", "MergeV2Checkpoints")  # Every SavedModel has them, and loading needs neither.
_HARMLESS_STATE = {
    *("VarHandleOp", "VarIsInitializedOp", "VariableV2", "ReadVariableOp", "DisableCopyOnRead", "ResourceGather"),
    *("AssignVariableOp", "AssignAddVariableOp", "AssignSubVariableOp", "RestoreV2", "Assert"),
    *("StatefulPartitionedCall", "If", "While", "RandomUniform", "RandomUniformInt", "RandomStandardNormal"),
    *("TruncatedNormal", "RngReadAndSkip"),
}
_ON_FILES = ("ReadFile", "WriteFile", "MatchingFiles", "ImmutableConst", "PyFuncStateless")


def converted(kind: str, path: Path, scratch: Path, size: Sequence[int]) -> bytes:
    if kind == "saved_model":
        return _from_saved_model(_made_harmless(path, scratch / "saved"), size)
    model = _keras_model(kind, path)
    if len(model.inputs) != 1:
        raise InputError(f"it has {len(model.inputs)} inputs. Save it to take one picture.")
    (picture,) = model.inputs
    spec = tf.TensorSpec(_fixed(picture.shape, size), picture.dtype, picture.name.split(":")[0])
    if type(model).__module__.startswith("tf_keras"):
        call = tf.function(lambda x: _by_name(model, model(x, training=False)), input_signature=[spec])
        tf.saved_model.save(model, str(scratch / "saved"), call)
    else:
        model.export(str(scratch / "saved"), "tf_saved_model", verbose=False, input_signature=[spec])
    return _from_saved_model(scratch / "saved", size)


def _by_name(model: Any, outputs: Any) -> dict[str, Any]:
    return (
        outputs if isinstance(outputs, dict) else dict(zip(model.output_names, tf.nest.flatten(outputs), strict=True))
    )


def _fixed(shape: Sequence[int | None], size: Sequence[int]) -> list[int | None]:
    """The input's shape, of which only the batch may stay open."""
    if len(shape) != 4:
        raise InputError(f"its input is {list(shape)}. Save it to take pictures, as [batch, height, width, 3].")
    batch, *sides = shape
    if None in sides[:2] and not size:
        raise InputError("it takes pictures of any size. Give the one that the app uses, such as --input_size=224x224.")
    return [batch, *((size[1], size[0], sides[2] or 3) if None in sides else sides)]


def _from_saved_model(folder: Path, size: Sequence[int]) -> bytes:
    loaded = tf.saved_model.load(str(folder))
    if not (names := list(loaded.signatures)):
        raise InputError("it has no signature. Save it with one that takes a picture.")
    name = "serving_default" if "serving_default" in names else names[0]
    inputs = loaded.signatures[name].structured_input_signature[1]
    if len(inputs) != 1:
        raise InputError(f"it has {len(inputs)} inputs. Save it to take one picture.")
    ((key, spec),) = inputs.items()
    if (shape := _fixed(spec.shape, size)) == list(spec.shape):
        return tf.lite.TFLiteConverter.from_saved_model(str(folder), [name]).convert()
    sized = tf.function(lambda x: loaded.signatures[name](**{key: x}))
    function = sized.get_concrete_function(tf.TensorSpec(shape, spec.dtype, key))
    return tf.lite.TFLiteConverter.from_concrete_functions([function], loaded).convert()


def _made_harmless(source: Path, copy: Path) -> Path:
    """A SavedModel is a program. Its copy can read its own variables and compute, and do nothing else."""
    from tensorflow.core.protobuf.saved_model_pb2 import SavedModel
    from tensorflow.python.framework import op_def_registry

    saved = SavedModel.FromString((source / "saved_model.pb").read_bytes())
    for graph in (each.graph_def for each in saved.meta_graphs):
        for node in (*graph.node, *(node for function in graph.library.function for node in function.node_def)):
            known = op_def_registry.get(node.op)
            if node.op in _WRITING:
                node.op = "NoOp"
                node.ClearField("input")
                node.ClearField("attr")
            elif node.op in _ON_FILES or (known and known.is_stateful and node.op not in _HARMLESS_STATE):
                raise InputError(
                    f"it holds the operator {node.op}, which does more than compute, and is not run. {_FIX}"
                )
    copy.mkdir()
    (copy / "saved_model.pb").write_bytes(saved.SerializeToString())
    (copy / "variables").symlink_to(source / "variables")
    return copy


def _keras_model(kind: str, path: Path) -> Any:
    config, version = _config_of(kind, path)
    _refuse_code(config)
    if not version.startswith("2"):
        import keras

        return keras.saving.load_model(path, compile=False, safe_mode=True)
    tfmot, keras = model_optimization()
    pruning, clustering = tfmot.sparsity.keras, tfmot.clustering.keras
    with pruning.prune_scope(), clustering.cluster_scope(), tfmot.quantization.keras.quantize_scope():
        model = keras.models.load_model(str(path), compile=False, safe_mode=True)
    wrappers = {each.get("class_name") for each in _tables(config) if isinstance(each.get("class_name"), str)}
    model = pruning.strip_pruning(model) if "PruneLowMagnitude" in wrappers else model
    return clustering.strip_clustering(model) if "ClusterWeights" in wrappers else model


def _config_of(kind: str, path: Path) -> tuple[Any, str]:
    """Its layers as JSON, and the version of Keras that saved it."""
    if kind == "keras":
        with zipfile.ZipFile(path) as archive:
            return json.loads(archive.read("config.json")), json.loads(archive.read("metadata.json"))["keras_version"]
    with h5py.File(path) as file:
        if "model_config" not in file.attrs:
            raise InputError("it holds weights, but not their network. Save the whole model, with model.save.")
        version = file.attrs.get("keras_version", "2")
        return json.loads(file.attrs["model_config"]), version.decode() if isinstance(version, bytes) else version


def _refuse_code(config: Any) -> None:
    for table in _tables(config):
        kind, module = table.get("class_name"), table.get("module")
        if kind in _CODE_LAYERS:
            raise InputError(f"it holds a {kind.strip('_').title()} layer, whose code is not run. {_FIX}")
        if isinstance(module, str) and module.split(".")[0] not in _OWN_PACKAGES and kind != "function":
            raise InputError(f"it needs {kind} from {module}, whose code is not run. {_FIX}")
        if kind == "function" and module not in ("builtins", "keras.activations", "keras.ops"):
            raise InputError(f"it needs a function from {module}, whose code is not run. {_FIX}")
        if kind in ("TFOpLambda", "SlicingOpLambda"):
            call = table["config"]["function"]
            if not call.startswith(_PURE_PREFIXES) and call.removeprefix("compat.v1.") not in _PURE_CALLS:
                raise InputError(f"it calls tf.{call}, which is not run. {_FIX}")


def _tables(value: Any) -> Iterator[dict[str, Any]]:
    """Every JSON object in it."""
    if isinstance(value, dict):
        yield value
    for part in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _tables(part)


def main(kind: str, path: str, out: str, *size: str) -> int:
    try:
        Path(out).write_bytes(converted(kind, Path(path), Path(out).parent, list(map(int, size))))
        return 0
    except InputError as error:
        reason = str(error)
    except Exception as error:  # Keras and the converter raise all kinds.
        cause = " ".join(str(error).split())[:200] or type(error).__name__
        reason = f"it could not be converted ({cause}). Is it whole, and of stock layers? If so: {_FIX}"
    Path(out).write_text(reason)
    return REFUSED


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
