"""BVLC's Caffe GoogLeNet, in the ONNX Model Zoo's form, as a start for ours."""

from pathlib import Path

import numpy as np

from compress.errors import InputError
from compress.graph.folding import reading_rgb
from compress.graph.model import Model

BGR_MEAN = (103.939, 116.779, 123.68)  # Networks from Caffe read BGR less this.


def with_imagenet(model: Model, path: Path) -> tuple[Model, tuple[str, ...]]:
    """`model` with the layers up to the last inception module taken from the file, and their names.

    The file's two local response normalisations have no int8 form, and are left out.
    """
    try:
        import onnx
        from google.protobuf.message import DecodeError
    except ImportError:
        raise InputError(f"{path}: reading ONNX needs another package. Run: pip install 'squeezedet[onnx]'") from None
    names = tuple(name for name in model.kernels if name.startswith(("conv1", "conv2", "inception")))
    kernels, biases = {}, {}
    try:
        graph = onnx.load_model_from_string(path.read_bytes()).graph
        inside = (each for each in graph.initializer if not onnx.external_data_helper.uses_external_data(each))
        arrays = {each.name: onnx.numpy_helper.to_array(each) for each in inside}
        for name, node in zip(names, (node for node in graph.node if node.op_type == "Conv"), strict=True):
            kernel, biases[name] = (arrays[each] for each in node.input[1:])
            kernels[name] = kernel.transpose(2, 3, 1, 0)
            if kernels[name].shape != model.kernels[name].shape or kernel.dtype != np.float32:
                raise ValueError(f"{name} is {kernel.dtype} of shape {kernel.shape}")
    except (OSError, DecodeError, KeyError, ValueError) as error:
        raise InputError(
            f"{path}: not Caffe's GoogLeNet ({error}). Give the ONNX Model Zoo's googlenet-12.onnx, or leave out "
            "--backbone."
        ) from None
    return reading_rgb(model.with_weights(kernels, biases), "bgr", BGR_MEAN, (1.0, 1.0, 1.0)), names
