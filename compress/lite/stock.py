"""The stock converter's int8 model, with our post-processing: the row that ours are compared with."""

import contextlib
import io
import warnings
from collections.abc import Sequence

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from compress.framework import tf
from compress.lite.builder import Builder
from compress.lite.export import PIXELS, finish
from compress.models.detector import Detector
from compress.models.graph import Conv, convs
from compress.models.network import convolve, forward
from compress.quiet import native_logs_hidden


def stock_int8(detector: Detector, pictures: Sequence[np.ndarray], with_postprocess: bool = True) -> bytes:
    """Full-integer post-training quantization, calibrated on `pictures` of the input size."""
    head, parts = convs(detector.graph)[-1], detector.head().parts

    def conv(layer: Conv, x: tf.Tensor, channels: slice = slice(None)) -> tf.Tensor:
        return convolve(layer, x, detector.kernels[layer.name][..., channels], detector.biases[layer.name][channels])

    @tf.function(input_signature=[tf.TensorSpec((1, *pictures[0].shape))], autograph=False)
    def split_head(pixels: tf.Tensor) -> list[tf.Tensor]:
        features = forward(detector, pixels, conv)[head.source]  # Not `Network`, which would double the picture.
        return [conv(head, features, channels) for channels in parts.values()]

    converter = tf.lite.TFLiteConverter.from_concrete_functions([split_head.get_concrete_function()])
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    converter.representative_dataset = lambda: ([pixels[None].astype(np.float32)] for pixels in pictures)
    converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS_INT8]
    converter.inference_input_type = tf.int8
    with native_logs_hidden(), warnings.catch_warnings(action="ignore"), contextlib.redirect_stdout(io.StringIO()):
        b = Builder(schema.ModelT.InitFromPackedBuf(converter.convert()))

    signed = b.existing(b.graph.inputs[0])
    picture = b.tensor(signed.shape, np.uint8, PIXELS)
    b.op("QUANTIZE", [picture], signed)
    b.graph.operators.insert(0, b.graph.operators.pop())
    outputs = sorted(b.graph.outputs, key=lambda index: b.graph.tensors[index].name)  # Identity, Identity_1, ...
    b.model.signatureDefs = None
    return finish(b, detector, picture, dict(zip(parts, map(b.existing, outputs), strict=True)), with_postprocess)
