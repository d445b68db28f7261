"""Random int8 graphs of every layer that the builtin runtime has, at awkward sizes."""

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from compress.lite.builder import Builder, Grid

CHANNELS = (1, 3, 4, 8, 15, 16, 17, 24, 40, 50, 67)


def random_graph(seed):
    """The file, whose outputs are those of all its layers, and an input for it."""
    rng, b = np.random.default_rng(seed), Builder()
    picture = b.tensor((1, *map(int, rng.integers(1, 24, 2)), 3), np.uint8, Grid(0.05, 100))
    layers = [b.op("QUANTIZE", [picture], b.tensor(picture.shape, np.int8, Grid(0.05, -28)))]
    for layer in (_convolution, *rng.choice(_LAYERS, 6)):
        layers.append(layer(b, layers[-1], rng))
    file = b.finish(picture, {str(i): b.real(x) for i, x in enumerate(layers)})
    return file, rng.integers(0, 256, picture.shape, np.uint8)


def _grid(rng):
    return Grid(float(rng.uniform(0.03, 0.09)), int(rng.integers(-100, 60)))


def _window(x, rng, sizes):
    """Its sides, the settings that all sliding operators have, and the output's height and width."""
    sides, strides = (rng.choice(choices, 2).tolist() for choices in (sizes, (1, 1, 2, 3)))
    valid = bool(rng.integers(2)) and all(np.less_equal(sides, x.shape[1:3]))
    size = -(-(np.array(x.shape[1:3]) - (np.array(sides) - 1) * valid) // strides)
    settings = {"padding": int(valid), "strideH": strides[0], "strideW": strides[1]}
    return sides, settings | {"fusedActivationFunction": int(rng.choice([0, 1, 3]))}, size.tolist()


def _convolution(b, x, rng, depthwise=False):
    sides, settings, size = _window(x, rng, (1, 2, 3, 5))
    count = x.shape[3] if depthwise else int(rng.choice(CHANNELS))
    shape = (1 if depthwise else count, *sides, x.shape[3])
    scale = rng.uniform(0.5, 1.5, rng.choice([1, count])) / 70 / np.sqrt(np.prod(shape) / count)
    kernel = b.constant(rng.integers(-127, 128, shape), np.int8, Grid(scale))
    b.graph.tensors[kernel.index].quantization.quantizedDimension = 3 * depthwise
    bias = b.constant(rng.integers(-3000, 3000, count), np.int32, Grid(scale * x.grid.scale))
    options = (
        schema.DepthwiseConv2DOptionsT(depthMultiplier=1, **settings)
        if depthwise
        else schema.Conv2DOptionsT(**settings)
    )
    result = b.tensor((1, *size, count), np.int8, _grid(rng))
    return b.op("DEPTHWISE_CONV_2D" if depthwise else "CONV_2D", [x, kernel, bias], result, options=options)


def _depthwise(b, x, rng):
    return _convolution(b, x, rng, True)


def _pool(b, x, rng):
    sides, settings, size = _window(x, rng, (2, 3, 5))
    options = schema.Pool2DOptionsT(filterHeight=sides[0], filterWidth=sides[1], **settings)
    result = b.tensor((1, *size, x.shape[3]), np.int8, x.grid)
    return b.op(rng.choice(["MAX_POOL_2D", "AVERAGE_POOL_2D"]), [x], result, options=options)


def _sum(b, x, rng):
    constant = rng.integers(2)
    other = b.constant(rng.integers(-128, 128, x.shape[3]), np.int8, _grid(rng)) if constant else _rescaled(b, x, rng)
    name, options = ("ADD", schema.AddOptionsT) if rng.integers(3) else ("SUB", schema.SubOptionsT)
    return b.op(name, [x, other], b.tensor(x.shape, np.int8, _grid(rng)), options=options(int(rng.choice([0, 1, 3]))))


def _rescaled(b, x, rng):
    result = b.tensor(x.shape, np.int8, _grid(rng))
    if rng.integers(2):
        return b.op("QUANTIZE", [x], result)
    return b.op("LEAKY_RELU", [x], result, options=schema.LeakyReluOptionsT(0.1))


def _padded(b, x, rng):
    amounts = np.vstack([[0, 0], rng.integers(0, 3, (3, 2))])
    result = b.tensor((x.shape + amounts.sum(1)).tolist(), np.int8, x.grid)
    return b.op("PAD", [x, b.constant(amounts, np.int32)], result)


def _resized(b, x, rng):
    size, mode = rng.integers(1, 30, 2).tolist(), rng.integers(3)
    options = schema.ResizeNearestNeighborOptionsT(bool(mode == 1), bool(mode == 2))
    result = b.tensor((1, *size, x.shape[3]), np.int8, x.grid)
    return b.op("RESIZE_NEAREST_NEIGHBOR", [x, b.constant(size, np.int32)], result, options=options)


def _joined(b, x, rng):
    axis = int(rng.choice([1, 2, 3, -1]))
    other = b.op("LEAKY_RELU", [x], b.tensor(x.shape, np.int8, x.grid), options=schema.LeakyReluOptionsT(0.5))
    result = b.tensor([n * (1 + (i == axis % 4)) for i, n in enumerate(x.shape)], np.int8, x.grid)
    return b.op("CONCATENATION", [x, other], result, options=schema.ConcatenationOptionsT(axis))


_LAYERS = (_convolution, _depthwise, _pool, _sum, _rescaled, _padded, _resized, _joined)
