"""Writing a model's nodes as .tflite operators, in float32 or all in int8."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from compress.graph.fusion import fused_activations
from compress.graph.model import Model
from compress.graph.node import INPUT, Node
from compress.graph.operators.activations import Clip
from compress.graph.operators.arithmetic import Constant
from compress.graph.operators.carried import Carried
from compress.graph.operators.layers import Conv, Dense, Layer
from compress.graph.operators.layout import Concat
from compress.lite.builder import Builder, Grid, Tensor
from compress.lite.inspection import kernels_of
from compress.lite.stored import Graft

_DEQUANTIZE_BY_CHANNEL = 5  # the version that first took a scale for each channel
_BIAS_BITS_DROPPED = np.uint32(0x1FFF)  # of a float32, which leaves the precision of a float16 without its limits
_FEWEST_EVEN_LEVELS = 16
_MOST_OUTPUT_STEPS = 255  # for one step of an input times one of a kernel


class ExportError(Exception):
    """The file does not hold the weights that it was written from."""


def bare_file(model: Model) -> bytes:
    """From the normalised picture to the outputs, both as floats, with no metadata."""
    b = Builder()
    picture = b.tensor(model.shapes[INPUT])
    outputs = write_graph(
        b, model, b.quantized(picture, Grid.spanning(*model.ranges[INPUT])) if model.ranges else picture
    )
    file = b.finish(picture, dict(zip(model.outputs, map(b.real, outputs), strict=True)))
    verify(file, model)
    return file


def write_graph(b: Builder, model: Model, picture: Tensor) -> list[Tensor]:
    """The model's outputs, from its input. They are int8 if the model has ranges, and the input must be too.

    A model with scales but no ranges computes in floats, from kernels that are stored in int8.
    """
    tensors, fused = {INPUT: picture}, fused_activations(model)
    usual: dict[str, Tensor] = {}

    def operand(name: str) -> Tensor:
        """What a carried operator gives is converted only once one of ours reads it."""
        if name not in usual:
            x = tensors[name]
            fits = x.dtype == np.int8 and x.grid
            usual[name] = b.real(x) if not model.ranges else x if fits else b.quantized(x, _spanned(model, name))
        return usual[name]

    for node in (part for whole in model.nodes for part in whole.parts()):
        if node.inputs and fused.get(node.inputs[0]) is node:
            x = tensors[node.inputs[0]]
            if isinstance(node, Clip) and not model.ranges:
                x = b.minimum(b.maximum(x, node.low), node.high)
            tensors[node.name] = x
        elif isinstance(node, Carried):
            tensors[node.name] = _carried(b, node, [tensors[name] for name in node.inputs])
        else:
            tensors[node.name] = _written(b, model, node, list(map(operand, node.inputs)), fused.get(node.name))
    return [tensors[name] for name in model.outputs]


def _carried(b: Builder, node: Carried, inputs: list[Tensor]) -> Tensor:
    graft = Graft(b, node.stored)
    for index, x in zip(node.stored.inputs, inputs, strict=True):
        graft.feed(index, x)
    graft.operator(node.stored.operators[0])
    return graft.tensor(node.stored.outputs[node.output])


def _written(b: Builder, model: Model, node: Node, inputs: list[Tensor], activation: Node | None) -> Tensor:
    grid = _grid(model, activation or node, inputs) if model.ranges else None
    if isinstance(node, Constant):
        value = model.constants[node.name]
        return (
            b.constant(np.clip(np.round(value / grid.scale) + grid.zero, -128, 127), np.int8, grid)
            if grid
            else b.constant(value)
        )
    shapes = [*(x.shape for x in inputs), *(array.shape for array in model.weights_of(node))]
    shape = node.shape(*shapes)
    if grid and isinstance(node, Dense) and len(kernel_scales(model, node.name)) > 1:
        # Only recent runtimes give FULLY_CONNECTED a scale for each channel, and every one does to a convolution.
        rows = b.reshape(inputs[0], shape[0], 1, -1, shapes[0][-1])
        return b.reshape(_written(b, model, Conv(node.name, node.inputs), [rows], activation), *shape)
    code, options, operands, version = node.write(shape, *shapes)
    if activation:
        options.fusedActivationFunction = getattr(schema.ActivationFunctionType, activation.LITE[0])
    if grid and node.KEEPS_RANGE:
        inputs = [b.quantized(x, grid) for x in inputs]
    if isinstance(node, Layer):
        inputs = [*inputs, *_weights(b, model, node, inputs[0].grid, grid)]
    inputs += [b.constant(operand, np.int32) for operand in operands]
    if node.LITE_ORDER:
        places = [*node.LITE_ORDER, *(place for place in range(len(inputs)) if place not in node.LITE_ORDER)]
        inputs = [inputs[places.index(place)] for place in range(len(inputs))]
    return b.op(code, inputs, b.tensor(shape, np.int8 if grid else np.float32, grid), options=options, version=version)


def _spanned(model: Model, name: str) -> Grid:
    return Grid.spanning(*model.ranges[name])


def _grid(model: Model, node: Node, inputs: list[Tensor]) -> Grid | None:
    """Of a node's int8 output. Of the operators that keep their range, only a concatenation may have to change it."""
    if node.KEEPS_RANGE and not (isinstance(node, Concat) and node.name in model.ranges):
        return inputs[0].grid
    return Grid.spanning(*node.FIXED_RANGE or model.ranges[node.name])


def _weights(b: Builder, model: Model, layer: Layer, source: Grid | None, output: Grid | None) -> list[Tensor]:
    kernel, bias = model.weights_of(layer)
    if not (output or layer.name in model.scales):
        return [b.constant(layer.to_lite(kernel)), b.constant(bias)]
    scale = kernel_scales(model, layer.name)
    levels = layer.to_lite(np.round(kernel / scale))
    if source and output:  # XNNPACK refuses more. At that, one step of an input already takes the output to its end.
        scale = np.minimum(scale, _MOST_OUTPUT_STEPS * output.scale / source.scale)
    whole = b.kernel(levels, Grid(scale, 0, layer.LITE_CHANNEL_AXIS))
    if source is None or output is None:
        version = _DEQUANTIZE_BY_CHANNEL if len(scale) > 1 else 1
        short = (bias.view(np.uint32) + _BIAS_BITS_DROPPED // 2 & ~_BIAS_BITS_DROPPED).view(np.float32)
        return [b.op("DEQUANTIZE", [whole], b.tensor(whole.shape), version=version), b.constant(short)]
    unit = source.scale * scale
    return [
        whole,
        b.constant(_whole_biases(bias / unit, model.task.BIAS_STEP * output.scale / unit), np.int32, Grid(unit)),
    ]


def kernel_scales(model: Model, name: str) -> np.ndarray:
    """Those that quantization chose. Otherwise one for each channel, unless that would scatter shared values again."""
    if name in model.scales:
        scales = np.array(model.scales[name])
        # An empty channel's scale says only how finely its bias is kept.
        return np.where(model.kernels[name].any((0, 1, 2)), scales, scales.min()) if len(scales) > 1 else scales
    peaks = np.abs(model.kernels[name]).max((0, 1, 2))
    top = peaks.max(keepdims=True) + 1e-12
    return (top if shares_values(model.kernels[name]) else np.maximum(peaks, top / 1000)) / 127


def shares_values(kernel: np.ndarray) -> bool:
    """Whether it has been clustered. A small kernel has few values anyway, and so has one read from 8 bits."""
    most = min(256, kernel.size // 2)
    if len(np.unique(kernel.ravel()[:2000])) > most or len(values := np.unique(kernel)) > most:
        return False
    gaps = np.diff(values) / np.diff(values).min(initial=np.inf)
    return len(values) <= _FEWEST_EVEN_LEVELS or np.abs(gaps - gaps.round()).max() > 0.01


def _whole_biases(bias: np.ndarray, step: np.ndarray) -> np.ndarray:
    """Rounded to a power of two below `step`: finer bits would cost bytes and change nothing."""
    coarse = 2 ** np.floor(np.log2(np.maximum(step, 1)))
    return np.clip(np.round(bias / coarse) * coarse, -(2**30), 2**30)


def verify(file: bytes, model: Model) -> None:
    """Fails if an int8 file's kernels lost zeros, gained levels, or are not the integers that quantization chose."""
    kernels = iter(kernels_of(file))
    for layer in model.nodes if model.ranges or model.scales else ():
        if isinstance(layer, Carried) and kernels_of(layer.file):
            next(kernels)
        if not isinstance(layer, Layer):
            continue
        name, kernel = layer.name, model.kernels[layer.name]
        whole = layer.from_lite(next(kernels).reshape(layer.to_lite(kernel).shape))
        if whole[kernel == 0].any():
            raise ExportError(f"{name} lost some of its zeros in the file")
        if name in model.scales:
            if np.abs(whole - kernel / kernel_scales(model, name)).max() > 0.1:
                raise ExportError(f"{name} is not on the grid that the file stores")
        elif shares_values(kernel) and len(np.unique(whole)) > len(np.unique(kernel)):
            raise ExportError(f"{name} has more levels in the file than it was given")
