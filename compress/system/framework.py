"""TensorFlow, imported with the settings that it reads only at import."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from types import ModuleType
from unittest import mock

from compress.system.native_logs import native_logs_hidden

os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # Off by default on AVX2, where it is worth a third.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

with native_logs_hidden():
    import tensorflow as tf

tf.get_logger().setLevel("ERROR")
logging.getLogger("absl").setLevel("ERROR")

__all__ = ["model_optimization", "tf", "unfused"]


@contextmanager
def unfused() -> Iterator[None]:
    """Graphs that first run in here keep their operations apart. Fused for oneDNN, BlazeFace's crashes the process."""
    before = tf.config.optimizer.get_experimental_options().get("remapping")
    tf.config.optimizer.set_experimental_options({"remapping": False})
    try:
        yield
    finally:
        tf.config.optimizer.set_experimental_options({"remapping": before is not False})


@cache
def model_optimization() -> tuple[ModuleType, ModuleType]:
    """TFMOT, and the Keras 2 whose layers it wraps. Its import would switch the whole program's `tf.keras` to that."""
    tf.keras.Model  # noqa: B018 - the first use settles which Keras this is
    with mock.patch.dict(os.environ), native_logs_hidden():
        import tensorflow_model_optimization
        import tf_keras
    return tensorflow_model_optimization, tf_keras
