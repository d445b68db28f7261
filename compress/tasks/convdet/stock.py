"""The stock converter's models, with our post-processing: the rows that ours are compared with."""

import contextlib
import io
import warnings
from collections.abc import Callable, Sequence
from operator import itemgetter

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from compress.graph.forward import forward
from compress.graph.model import Model
from compress.lite.builder import Builder
from compress.lite.inspection import buffer_of
from compress.lite.pixels import PIXELS
from compress.system.framework import tf
from compress.system.native_logs import native_logs_hidden
from compress.tasks.convdet.file import finish, with_parts

Parts = Callable[[tf.Tensor], list[tf.Tensor]]  # from float pixels to the head's three parts


def stock_int8(model: Model, pictures: Sequence[np.ndarray], with_postprocess: bool = True) -> bytes:
    """Full-integer post-training quantization, calibrated on `pictures` of the input size."""
    return completed(converted(split_head(model), model, **int8_settings(pictures)), model, with_postprocess)


def int8_settings(pictures: Sequence[np.ndarray]) -> dict[str, object]:
    return {
        "optimizations": [tf.lite.Optimize.DEFAULT],
        "representative_dataset": lambda: ([pixels[None].astype(np.float32)] for pixels in pictures),
        "target_spec": tf.lite.TargetSpec([tf.lite.OpsSet.TFLITE_BUILTINS_INT8]),
        "inference_input_type": tf.int8,
    }


def split_head(model: Model) -> Parts:
    split = with_parts(model)
    return lambda pixels: list(itemgetter(*split.outputs)(forward(split, pixels)))


def converted(parts: Parts, model: Model, **settings: object) -> bytes:
    """The converter's own file, which ends at the head. `settings` are its attributes."""
    pixels = tf.TensorSpec((1, *model.input_size[::-1], 3))
    function = tf.function(parts, input_signature=[pixels], autograph=False)
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function.get_concrete_function()])
    for name, value in settings.items():
        setattr(converter, name, value)
    with native_logs_hidden(), warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        return converter.convert()


def completed(file: bytes, model: Model, with_postprocess: bool = True) -> bytes:
    """A `converted` file with our input, outputs and metadata."""
    stored = schema.ModelT.InitFromPackedBuf(file)
    stored.buffers = [schema.BufferT(buffer_of(file, i)) if own.size else own for i, own in enumerate(stored.buffers)]
    b = Builder(stored)
    theirs = b.existing(b.graph.inputs[0])
    picture = b.tensor(theirs.shape, np.uint8, PIXELS)
    b.op("QUANTIZE" if theirs.dtype == np.int8 else "DEQUANTIZE", [picture], theirs)
    b.graph.operators.insert(0, b.graph.operators.pop())
    outputs = sorted(b.graph.outputs, key=lambda index: b.graph.tensors[index].name)  # Identity, Identity_1, ...
    b.model.signatureDefs = None
    parts = list(map(b.existing, outputs))
    return finish(b, model, picture, parts, with_postprocess)
