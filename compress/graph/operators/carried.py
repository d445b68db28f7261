"""An operator of a user's file that is not in the table. It is written back untouched, with its channels frozen."""

import threading
from functools import lru_cache
from typing import Any

import numpy as np

from compress.graph.node import Node, Shape, Unsupported
from compress.graph.operators.twins import TWINS, with_activation
from compress.lite.stored import Stored

_LOCK = threading.Lock()


class Carried(Node, frozen=True):
    """It was made for one picture, so it is applied to each of a batch in turn."""

    file: bytes  # a .tflite of the operator alone, whose inputs are this node's
    output: int = 0  # which of the operator's

    @property
    def stored(self) -> Stored:
        return _stored(self.file)

    @property
    def code(self) -> str:
        return self.stored.operators[0].code

    @property
    def differentiable(self) -> bool:
        """Whether TensorFlow runs it. Otherwise LiteRT does, and no gradient passes."""
        stored = self.stored
        return self.code in TWINS and all(map(stored.is_real, (*stored.inputs, *stored.outputs)))

    def shape(self, *inputs: Shape) -> Shape:
        return self.stored.shape(self.stored.outputs[self.output]) or (1,)

    def forward(self, tf: Any, *inputs: Any) -> Any:
        shapes = [self.stored.shape(index) for index in self.stored.inputs]
        batches = [tf.reshape(tf.cast(x, tf.float32), (-1, *shape)) for x, shape in zip(inputs, shapes, strict=True)]
        apply = self._in_tensorflow if self.differentiable else self._in_litert
        results = [tf.reshape(apply(tf, *one), self.shape()) for one in zip(*map(tf.unstack, batches), strict=True)]
        return tf.cast(tf.concat(results, 0), inputs[0].dtype)

    def _in_tensorflow(self, tf: Any, *inputs: Any) -> Any:
        stored, given = self.stored, dict(zip(self.stored.inputs, inputs, strict=True))
        (operator,) = stored.operators
        operands = [
            given[i] if (value := stored.constant(i)) is None else stored.real(i, value) for i in operator.inputs
        ]
        result = TWINS[self.code](tf, operator.entry.builtinOptions, *operands)
        result = result[self.output] if isinstance(result, list) else result
        return with_activation(tf, operator.entry.builtinOptions, result)

    def _in_litert(self, tf: Any, *inputs: Any) -> Any:
        def run(*arrays: np.ndarray) -> np.ndarray:
            stored, output = self.stored, self.stored.outputs[self.output]
            with _LOCK:
                interpreter = _loaded(self.file)
                for index, array in zip(stored.inputs, arrays, strict=True):
                    interpreter.set_tensor(index, stored.as_stored(index, array))
                interpreter.invoke()
                return stored.real(output, interpreter.get_tensor(output)).astype(np.float32)

        return tf.numpy_function(run, list(map(tf.stop_gradient, inputs)), tf.float32, stateful=False)

    def in_keras(self, layers: Any, *inputs: Any) -> Any:
        raise Unsupported(f"it holds the .tflite operator {self.code}")


def is_opaque(node: Node) -> bool:
    """Whether no gradient passes it."""
    return isinstance(node, Carried) and not node.differentiable


_stored = lru_cache(4096)(Stored)


@lru_cache(256)
def _loaded(file: bytes) -> Any:
    from compress.lite.runner import load

    return load(file, 1)
