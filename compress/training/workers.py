"""The devices and machines that share training, through tf.distribute."""

import os
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from numpy._core._multiarray_umath import __cpu_features__

from compress.errors import InputError
from compress.system.framework import tf
from compress.system.native_logs import native_logs_hidden


@cache
def strategy() -> tf.distribute.Strategy:
    """Every machine in TF_CONFIG if it is set, or else every GPU here. Call it before any other use of TensorFlow."""
    with native_logs_hidden():
        if os.environ.get("TF_CONFIG"):
            try:
                return tf.distribute.MultiWorkerMirroredStrategy()
            except (ValueError, KeyError, AttributeError) as error:
                raise InputError(f"TF_CONFIG: {error}. Mend or unset it; docs/training.md has an example.") from None
        several = len(tf.config.list_logical_devices("GPU")) > 1
        return tf.distribute.MirroredStrategy() if several else tf.distribute.get_strategy()


def fast_arithmetic() -> str:
    """bfloat16 where this machine trains on a CPU with instructions for it. Emulated, it is slower than float32."""
    native = __cpu_features__.get("AVX512BF16") and not tf.config.list_logical_devices("GPU")
    return "bfloat16" if native else "float32"


def local_replicas() -> list[int]:
    """The numbers of the replicas on this machine."""
    numbers = strategy().experimental_distribute_values_from_function(lambda at: at.replica_id_in_sync_group)
    return [int(number) for number in strategy().experimental_local_results(numbers)]


def is_chief() -> bool:
    return strategy().extended.should_checkpoint if os.environ.get("TF_CONFIG") else True


def summed(work: Callable[..., tf.Tensor], shard: Callable[[int], tuple[tf.Tensor, ...]]) -> tf.Tensor:
    """What `work` gives for each replica's `shard`, added up over all replicas."""
    if strategy().num_replicas_in_sync == 1:
        return work(*shard(0))
    shards = strategy().experimental_distribute_values_from_function(lambda at: shard(at.replica_id_in_sync_group))
    return strategy().reduce("SUM", strategy().run(work, shards), axis=None)


@contextmanager
def noticing_loss() -> Iterator[None]:
    """Turns the loss of another machine into a message."""
    try:
        yield
    except tf.errors.OpError as error:
        if not os.environ.get("TF_CONFIG"):
            raise
        cause = type(error).__name__
        raise InputError(
            f"TF_CONFIG: another worker stopped ({cause}). Start them all again: the run resumes."
        ) from None


def from_chief(message: Any) -> Any:
    """What the chief passed, on every machine. All of them must call it together."""
    if len(local_replicas()) == strategy().num_replicas_in_sync:
        return message
    packed = pickle.dumps(message) if is_chief() else b""
    words = np.frombuffer(packed + bytes(-len(packed) % 8), np.int64)
    (count,) = _from_first_replica(np.array([len(words)]))
    return pickle.loads(_from_first_replica(words if is_chief() else np.zeros(count, np.int64)).tobytes())


@noticing_loss()
def _from_first_replica(words: np.ndarray) -> np.ndarray:
    values = strategy().experimental_distribute_values_from_function(
        lambda at: tf.constant(words * (at.replica_id_in_sync_group == 0))
    )
    return strategy().reduce("SUM", values, axis=None).numpy()
