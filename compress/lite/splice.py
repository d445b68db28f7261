"""A drop-in: another tool's file with a new body, and with its own input, tail, outputs, signatures and metadata."""

from collections.abc import Sequence
from copy import copy, deepcopy
from functools import lru_cache

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from compress.graph.model import Model
from compress.graph.node import INPUT
from compress.lite import metadata
from compress.lite.builder import Builder, Grid, Tensor
from compress.lite.inspection import buffer_of
from compress.lite.stored import Graft, Operator, Stored
from compress.lite.writing import verify, write_graph

_MEMORY_PLAN = b"OfflineMemoryAllocation"  # It places the old tensors.
_unpacked = lru_cache(2)(Stored)


def shell_of(stored: Stored, tail: Sequence[Operator], joints: Sequence[int]) -> bytes:
    """The file less its body: a .tflite whose inputs are the picture, and then the `joints` that the body made."""
    b = Builder()
    return _finished(b, Graft(b, stored), stored, tail, [*stored.inputs, *joints])


def spliced(shell: bytes, joints: Sequence[str], body: Model) -> bytes:
    """`joints` names the body's output for each of the shell's inputs."""
    b, stored = Builder(), _unpacked(shell)
    graft, (picture, *others) = Graft(b, stored), stored.inputs
    tensors = dict(zip(body.outputs, write_graph(b, body, _body_input(b, graft.tensor(picture), body)), strict=True))
    for index, name in zip(others, joints[1:], strict=True):
        graft.feed(index, tensors[name])
    signature = stored.graph.tensors[picture].shapeSignature
    if signature is not None and len(signature) and signature[0] == -1:
        _for_any_batch(b)
    file = _finished(b, graft, stored, stored.operators, [picture])
    verify(file, body)
    return file


def _body_input(b: Builder, x: Tensor, body: Model) -> Tensor:
    """The file's input in the body's type, with its channels last."""
    if not body.ranges:
        x = b.real(x)
    elif x.grid and x.dtype == np.uint8:
        x = b.quantized(x, Grid(x.grid.scale, x.grid.zero - 128))
    elif not (x.grid and x.dtype == np.int8):
        mean, std, _ = body.normalisation
        values = (np.array([[0], [255]]) - mean) / np.array(std)
        x = b.quantized(x, Grid.spanning(min(values.min(), 0), max(values.max(), 0)))
    if x.shape == body.shapes[INPUT]:
        return x
    return b.op("TRANSPOSE", [x, b.constant((0, 2, 3, 1), np.int32)], b.tensor(body.shapes[INPUT], x.dtype, x.grid))


def _for_any_batch(b: Builder) -> None:
    """The original's input can be resized to several pictures, so ours must follow."""
    for operator in b.graph.operators:
        code, output = b.model.operatorCodes[operator.opcodeIndex].builtinCode, b.existing(operator.outputs[0])
        if code == schema.BuiltinOperator.RESHAPE and output.shape[:1] == (1,):
            operator.inputs = [operator.inputs[0], b.constant((-1, *output.shape[1:]), np.int32).index]
        elif code == schema.BuiltinOperator.STRIDED_SLICE and not operator.builtinOptions.shrinkAxisMask:
            operator.builtinOptions = copy(operator.builtinOptions)
            operator.builtinOptions.endMask |= output.shape[0] == b.existing(operator.inputs[0]).shape[0]


def _finished(b: Builder, graft: Graft, stored: Stored, tail: Sequence[Operator], inputs: Sequence[int]) -> bytes:
    """With the tail, and all that an app can ask of the file."""
    for operator in tail:
        graft.operator(operator)
    b.graph.inputs, b.graph.outputs = list(map(graft.place, inputs)), list(map(graft.place, stored.outputs))
    b.graph.name, b.model.description = stored.graph.name, stored.model.description
    b.model.signatureDefs = deepcopy(stored.model.signatureDefs)
    for signature in b.model.signatureDefs or ():
        for entry in (*(signature.inputs or ()), *(signature.outputs or ())):
            entry.tensorIndex = graft.place(entry.tensorIndex)
    b.model.metadata = [
        schema.MetadataT(entry.name, b.buffer(buffer_of(stored.file, entry.buffer).tobytes()))
        for entry in stored.model.metadata or ()
        if entry.name != _MEMORY_PLAN
    ] or None
    return metadata.with_files_of(b.packed(), stored.file)
