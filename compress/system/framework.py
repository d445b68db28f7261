"""TensorFlow and Keras, imported with the settings that they read only at import."""

import logging
import os

from compress.system.native_logs import native_logs_hidden

os.environ["TF_USE_LEGACY_KERAS"] = "1"  # TFMOT cannot wrap Keras 3 layers.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")  # Off by default on AVX2, where it is worth a third.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")

with native_logs_hidden():
    import tensorflow as tf
    import tensorflow_model_optimization as tfmot
    import tf_keras as keras

tf.get_logger().setLevel("ERROR")
logging.getLogger("absl").setLevel("ERROR")

__all__ = ["keras", "tf", "tfmot"]
