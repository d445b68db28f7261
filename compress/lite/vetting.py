"""Refusing another tool's file, before anything rests on it, if it is damaged or cannot be compressed."""

import math
import subprocess
import sys

import numpy as np

from compress.errors import InputError
from compress.lite.builder import DTYPES
from compress.lite.inspection import DAMAGE
from compress.lite.probe import probed
from compress.lite.runner import warmed_up
from compress.lite.stored import Stored

MAX_BYTES = 250_000_000
MAX_WEIGHTS = 50_000_000
MAX_VALUES = 400_000_000  # computed for one picture
MAX_OPERATORS = 5_000
_TRIAL_SECONDS = 120
_REFUSED = 3  # the trial's status
_DAMAGED = "a damaged .tflite file, perhaps cut short. Copy or export it again."


def vetted(file: bytes) -> Stored:
    """The errors do not name the file."""
    if file[4:8] != b"TFL3":
        raise InputError("not a .tflite file. Give the model as its exporter wrote it.")
    try:
        stored = Stored(file)
        _check_kind(stored)
        with np.errstate(over="raise"):
            _check_numbers(stored)
    except (*DAMAGE, ArithmeticError, MemoryError):
        raise InputError(_DAMAGED) from None
    _try_apart(file)
    return stored


def _check_kind(stored: Stored) -> None:
    tensors = stored.graph.tensors
    if (count := len(stored.model.subgraphs)) > 1:
        raise InputError(f"it has {count} subgraphs, as loops and several signatures give. Export it as one graph.")
    if any(tensor.sparsity for tensor in tensors):
        raise InputError(
            "it has sparse tensors. Convert it without Optimize.EXPERIMENTAL_SPARSITY: its zeros will stay."
        )
    if any(tensor.type not in DTYPES or tensor.isVariable for tensor in tensors):
        raise InputError("it holds packed weights, text or state. Give it in float32, float16, int8 or uint8.")
    if len(stored.inputs) != 1:
        raise InputError(f"it has {len(stored.inputs)} inputs. Export it to take one picture.")
    sizes = [(math.prod(stored.shape(i)), stored.constant(i) is not None) for i in range(len(tensors))]
    for what, count, most in (
        ("operators", len(stored.operators), MAX_OPERATORS),
        ("weights", sum(size for size, constant in sizes if constant), MAX_WEIGHTS),
        ("values to compute", sum(size for size, constant in sizes if not constant), MAX_VALUES),
    ):
        if count > most:
            raise InputError(f"its {count:,} {what} are past the limit of {most:,}. Give a smaller model.")


def _check_numbers(stored: Stored) -> None:
    """What LiteRT takes on trust."""
    known = set(stored.inputs)
    for index in range(len(stored.graph.tensors)):
        if min(stored.shape(index), default=0) < 0:
            raise ValueError("a side is negative")
        if (grid := stored.grid(index)) and not (np.isfinite(grid.scale).all() and (grid.scale >= 0).all()):
            raise ValueError("a scale is no size")
        if grid and len(grid.zeroPoint) != len(grid.scale):
            raise ValueError("scales lack their zero points")
        if (constant := stored.constant(index)) is not None:
            known.add(index)
            if np.isnan(stored.real(index, constant)).any():
                raise InputError("its weights hold NaN, as after training has diverged. Export an earlier checkpoint.")
    for operator in stored.operators:
        empty = {index for index in operator.inputs if 0 in stored.shape(index)}
        if not known >= set(operator.inputs) - empty or known.intersection(operator.outputs) or not operator.outputs:
            raise ValueError("an operator reads what is not yet made")
        known.update(operator.outputs)
    if not stored.outputs or not known.issuperset(stored.outputs) or min(known) < 0:
        raise ValueError("an output is never made")


def _try_apart(file: bytes) -> None:
    """Runs it in a process of its own, since a damaged file can crash LiteRT."""
    try:
        trial = subprocess.run(
            [sys.executable, "-P", "-m", __name__], input=file, capture_output=True, timeout=_TRIAL_SECONDS
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"one picture takes it over {_TRIAL_SECONDS} seconds. Give a smaller model.") from None
    if trial.returncode:
        raise InputError(trial.stdout.decode().strip() if trial.returncode == _REFUSED else _DAMAGED)


if __name__ == "__main__":
    content = sys.stdin.buffer.read()
    try:
        warmed_up(content, 1, "")
    except InputError as error:
        sys.stdout.buffer.write(str(error).removeprefix(": ").encode(errors="replace"))
        sys.exit(_REFUSED)
    probed(content)
