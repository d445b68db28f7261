"""Checking our forward pass against LiteRT's, an operator at a time, so that a fault is named where it is."""

from collections.abc import Sequence

import numpy as np

from compress.errors import InputError
from compress.graph.forward import plain_step, run_nodes
from compress.graph.operators.carried import is_opaque
from compress.lite.anatomy import Anatomy
from compress.lite.probe import probed
from compress.system.framework import tf

_IN_FLOAT, _QUANTIZED = 0.002, 0.03  # errors allowed, as shares of the output's root mean square
_HYBRID = 0.15  # With int8 weights on floats, LiteRT rounds the input as it runs.
_STEPS = 1.5  # of a quantized output, on top


def check_forward(anatomy: Anatomy, inputs: Sequence[np.ndarray]) -> None:
    """Each operator is given LiteRT's own values for these `inputs`, as one batch. The error does not name the file."""
    stored, probes = anatomy.stored, [probed(anatomy.stored.file, each) for each in inputs]

    def theirs(index: int) -> np.ndarray:
        values = [np.atleast_1d(stored.real(index, probe.get_tensor(index))) for probe in probes]
        return np.concatenate(values, dtype=np.float32)

    body, after_opaque = {node.name for node in anatomy.body.nodes}, set[int]()
    for operator, nodes in anatomy.steps:
        if not nodes or is_opaque(nodes[-1]) or after_opaque.intersection(operator.inputs):
            # LiteRT itself runs those for us, and in a tail we never go past one.
            ends = after_opaque.intersection(operator.inputs) or (nodes and nodes[-1].name not in body)
            after_opaque.update(operator.outputs if ends else ())
            continue
        given = {anatomy.names[i]: tf.constant(theirs(i)) for i in operator.inputs if i in anatomy.names}
        hybrid = any(stored.dtype(i) == np.int8 for i in operator.inputs) and not stored.grid(operator.outputs[0])
        try:
            ours = run_nodes(nodes, given, plain_step(anatomy.whole))
            same = all(_near(np.asarray(ours[str(i)]), theirs(i), stored.range(i), hybrid) for i in operator.outputs)
        except tf.errors.OpError, ValueError, TypeError:
            same = False
        if not same:
            name = (stored.graph.tensors[operator.outputs[0]].name or b"").decode(errors="replace")[-60:]
            raise InputError(
                f"we compute its {operator.code} (tensor {operator.outputs[0]} {name!r}) differently from LiteRT, so "
                "a compressed model could not be trusted. Export it without that operator, or in float32."
            )


def _near(ours: np.ndarray, theirs: np.ndarray, span: tuple[float, float] | None, hybrid: bool) -> bool:
    if ours.shape != theirs.shape:
        return False
    ours = np.clip(ours, *span) if span else ours
    share, step = (_QUANTIZED, (span[1] - span[0]) / 255) if span else (_HYBRID if hybrid else _IN_FLOAT, 1e-6)
    counted = ~np.isinf(theirs)  # such as the padding of a max pool
    error, size = (
        np.sqrt(np.square(x, dtype=float).mean()) for x in (ours[counted] - theirs[counted], theirs[counted])
    )
    return bool(error <= share * size + _STEPS * step)
