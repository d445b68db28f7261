"""Seeded random networks that draw on the whole table of operators."""

from dataclasses import replace

import numpy as np

from compress.graph.folding import pruned_to
from compress.graph.model import Model
from compress.graph.node import INPUT
from compress.graph.operators.activations import HardSwish, LeakyRelu, Relu, Relu6, Sigmoid, Silu, Softmax
from compress.graph.operators.arithmetic import Add, Constant, Multiply, Subtract
from compress.graph.operators.layers import Conv, Dense, Depthwise, TransposedConv
from compress.graph.operators.layout import Concat, Reshape, Slice, Transpose
from compress.graph.operators.spatial import AveragePool, MaxPool, Mean, Pad, Resize
from compress.graph.sketch import Sketch
from compress.tasks.task import Task

SIZE = (20, 16)
ACTIVATIONS = (None, Relu, Relu, Relu6, LeakyRelu, HardSwish, Sigmoid, Silu)


class Blocks:
    """Each public method adds a few nodes after `x`, and gives the last."""

    def __init__(self, seed):
        self._rng, self._net, self._constants = np.random.default_rng(seed), Sketch(SIZE), {}

    def _pick(self, *options):
        return options[self._rng.integers(len(options))]

    def _add(self, kind, inputs, *settings):
        return self._net.add(kind(f"n{len(self._net.nodes)}", tuple(inputs), *settings))

    def _layer(self, kind, x, size, width, *settings, activation="any"):
        activation = self._pick(*ACTIVATIONS) if activation == "any" else activation
        return self._net.layer(kind(f"n{len(self._net.nodes)}", (x,), *settings), size, width, activation)

    def _window(self, x):
        """A kernel's size, stride, padding and dilation."""
        roomy = min(self._net.shapes[x][1:3]) > 7
        stride, dilation = self._pick((1, 1), (1, 2), (2 if roomy else 1, 1))
        return self._pick(1, 2, 3), stride, self._pick("same", "valid" if roomy else "same"), dilation

    def _like(self, x):
        return self._layer(Conv, x, self._pick(1, 3), self._net.width(x))

    def conv(self, x):
        size, *settings = self._window(x)
        return self._layer(Conv, x, size, self._pick(4, 6, 8), *settings)

    def grouped(self, x):
        size, *settings = self._window(x)
        return self._layer(Conv, self._layer(Conv, x, 1, 6), size, 8, *settings, 2)

    def depthwise(self, x):
        size, *settings = self._window(x)
        return self._layer(Depthwise, x, size, self._net.width(x) * self._pick(1, 1, 2), *settings)

    def transposed(self, x):
        stride = 1 if max(self._net.shapes[x][1:3]) > SIZE[0] else self._pick(1, 2)
        return self._layer(TransposedConv, x, self._pick(2, 3), 4, stride, self._pick("same", "valid"))

    def residual(self, x):
        x = self._add(self._pick(Add, Add, Subtract), (x, self._like(self._like(x))))
        return self._add(Relu, [x]) if self._pick(True, False) else x

    def excite(self, x):
        flat = self._pick(True, False)
        mean = self._add(Mean, [x], not flat)
        kind = Dense if flat else Conv
        gate = self._layer(kind, self._layer(kind, mean, 1, 4), 1, self._net.width(x), activation=Sigmoid)
        return self._add(Multiply, (x, self._add(Reshape, [gate], (1, 1, 0)) if flat else gate))

    def attend(self, x):
        return self._add(self._pick(Multiply, Add), (x, self._layer(Conv, x, 3, 1, activation=Sigmoid)))

    def constant(self, x):
        x = self._add(Relu6, [self._add(MaxPool, [x], (1, 1), (1, 1))])
        name = f"n{len(self._net.nodes)}"
        value = self._constants[name] = self._rng.uniform(0.5, 1.5, (1, self._pick(1, self._net.width(x))))
        return self._add(self._pick(Add, Multiply), (x, self._net.add(Constant(name, ()), value.shape)))

    def pool(self, x):
        size, stride, padding, _ = self._window(x)
        return self._add(self._pick(MaxPool, AveragePool), [x], (size, 2), (stride, stride), padding)

    def pyramid(self, x):
        return self._add(Concat, (x, self._add(MaxPool, [x], (3, 3), (1, 1))))

    def pad(self, x):
        return self._add(Pad, [x], ((1, 0), (1, 2), self._pick((0, 0), (1, 2))))

    def resize(self, x):
        x = self._add(MaxPool, [x], (2, 2), (2, 2))
        return self._add(Resize, [x], (2.0, 2.0), *self._pick(("nearest",), ("bilinear", False, True)))

    def split(self, x):
        x = self._layer(Conv, x, 1, 8)
        first, second = self._add(Slice, [x], 0, 3), self._add(Slice, [x], 3, 8)
        return self._add(Concat, (second, self._add(Add, (second, self._like(second))), first))

    def rows(self, x):
        height = self._net.shapes[x][1]
        return self._add(Concat, (self._add(Slice, [x], 0, height, 1, 2), self._like(x)), 1)

    def transpose(self, x):
        return self._add(Transpose, [x], self._pick((2, 1, 3), (1, 3, 2)))

    def softmax(self, x):
        return self._add(Softmax, [x])

    def _ending(self, x):
        _, height, width, channels = self._net.shapes[x]
        sides = self._pick(None, (height * width, 0), (height * width * channels,))
        if sides:
            return self._layer(Dense, self._add(Reshape, [x], sides), 1, 5, activation=None)
        return self._layer(Conv, x, 1, 5, activation=None)


def random_model(seed):
    """Five blocks in a row, and two outputs."""
    blocks, kinds = Blocks(seed), [name for name in vars(Blocks) if name[0] != "_"]
    tensors = [blocks.conv(INPUT)]
    for kind in (kinds[seed % len(kinds)], *(blocks._pick(*kinds) for _ in range(4))):
        tensors.append(getattr(blocks, kind)(tensors[-1]))
    outputs = blocks._ending(tensors[-1]), blocks._ending(blocks._pick(*tensors))
    kernels, biases = blocks._net.random_weights(blocks._rng)
    biases = {name: blocks._rng.normal(0, 0.2, len(bias)) for name, bias in biases.items()}
    constants = {name: value.astype(np.float32) for name, value in blocks._constants.items()}
    model = Model(tuple(blocks._net.nodes), outputs, SIZE, Task(), kernels, biases)
    return pruned_to(replace(model, constants=constants), outputs).in_float()


def random_pixels(count=4):
    return np.random.default_rng(0).integers(0, 256, (count, *SIZE[::-1], 3), np.uint8)
