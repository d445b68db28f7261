"""A small YOLOv8, laid out as Ultralytics exports through litert-torch: channels first, and metadata.json in a zip."""

import io
import json
import zipfile

import numpy as np

from compress.system.framework import tf

SIDE, BINS, CLASSES = 64, 16, ("car", "sign", "tree")


def exported_yolo():
    """With int8 weights on floats. They are random, so it finds something in any picture."""
    function = tf.function(_network, autograph=False).get_concrete_function(tf.TensorSpec((1, 3, SIDE, SIDE)))
    converter = tf.lite.TFLiteConverter.from_concrete_functions([function], tf.Module())
    converter.optimizations = [tf.lite.Optimize.DEFAULT]
    stream = io.BytesIO(converter.convert())
    note = {"stride": 32, "task": "detect", "license": "AGPL-3.0", "names": dict(enumerate(CLASSES))}
    with zipfile.ZipFile(stream, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("metadata.json", json.dumps(note, indent=2))
    return stream.getvalue()


def _network(picture):
    rng = np.random.default_rng(0)

    def conv(x, size, width, stride=1, bias=0.0):
        kernel = rng.normal(size=(size, size, x.shape[1], width)) * 1.7 / np.sqrt(size * size * x.shape[1])
        x = tf.pad(tf.transpose(x, (0, 2, 3, 1)), [(0, 0), *[(size // 2,) * 2] * 2, (0, 0)])
        x = tf.nn.conv2d(x, np.float32(kernel), stride, "VALID") + np.full(width, bias, np.float32)
        return tf.transpose(x, (0, 3, 1, 2))

    def block(x, size, width, stride=1):
        return (x := conv(x, size, width, stride)) * tf.sigmoid(x)

    left, right = tf.split(block(block(picture, 3, 16, 2), 3, 32, 2), 2, 1)
    x = block(tf.concat([left, right, right + block(right, 3, 16)], 1), 1, 32)
    bins, logits, cells = [], [], []
    for side in (SIDE // 8, SIDE // 16, SIDE // 32):
        x = block(x, 3, 32, 2)
        bins.append(tf.reshape(conv(x, 1, 4 * BINS), (1, 4, BINS, -1)))
        logits.append(tf.reshape(conv(x, 1, len(CLASSES), bias=-2.0), (1, len(CLASSES), -1)))
        cells += [(column + 0.5, row + 0.5, side) for row in range(side) for column in range(side)]
    cells = np.float32(cells).T
    shares = tf.nn.softmax(tf.transpose(tf.concat(bins, 3), (0, 1, 3, 2)))
    reach = tf.reduce_sum(shares * np.arange(BINS, dtype=np.float32) / BINS, 3)
    low, high = cells[:2] - reach[:, :2], cells[:2] + reach[:, 2:]
    boxes = tf.concat([(low + high) / 2, high - low], 1) / cells[2]
    return tf.concat([boxes, tf.sigmoid(tf.concat(logits, 2))], 1)
