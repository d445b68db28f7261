"""Files laid out as Ultralytics and Model Maker export theirs, whose answers are known beforehand."""

import io
import json
import zipfile

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from compress.lite import metadata
from compress.lite.builder import Builder
from tests.lite.field_numbers import packed

SIDE, CELLS = 64, 8 * 8 + 4 * 4 + 2 * 2
NOTE = {"stride": 32, "task": "detect", "license": "AGPL-3.0", "names": {0: "cat", 1: "dog"}}
# Centre, size and the two classes' scores. The second is suppressed by the first, and the third is of another class.
ROWS = np.array([[0.5, 0.5, 0.5, 0.25, 1.0, 0], [0.51, 0.5, 0.5, 0.25, 0.9, 0], [0.5, 0.5, 0.5, 0.25, 0, 0.5]])


def yolo(version=8, note="literal", unit=1, kind=np.float32, grid=None, channels_first=False, **about):
    """Its scores are those of ROWS times the mean of its input, which lies between 0 and 1 as it should."""
    rows = np.tile([0.5, 0.5, 0.1, 0.1, 0, 0], (CELLS * (3 if version == 5 else 1), 1))
    rows[: len(ROWS)] = ROWS
    rows[:, :4] *= unit
    if version == 5:
        rows = np.insert(rows * [1, 1, 1, 1, 0.5, 0.5], 4, 2, axis=1)
    scoring = np.arange(rows.shape[1]) >= rows.shape[1] - 2
    fixed, scores = (part[None] if version == 5 else part.T[None] for part in (rows * ~scoring, rows * scoring))
    b = Builder()
    picture = b.tensor((1, 3, SIDE, SIDE) if channels_first else (1, SIDE, SIDE, 3), kind, grid)
    mean = b.reshape(b.mean(b.real(picture)), 1, 1, 1)
    file = b.finish(picture, {"output": mean * scores + fixed})
    if note == "literal":
        return metadata.with_files(file, {"temp_meta.txt": str(NOTE | about)})
    stream = io.BytesIO(file)
    if note == "json":
        with zipfile.ZipFile(stream, "a", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("metadata.json", json.dumps(NOTE | about, indent=2))
    return stream.getvalue()


def model_maker():
    """A cat in the first anchor, moved right by half its width and made twice as high. A dog there is suppressed."""
    b = Builder()
    picture = b.tensor((1, SIDE, SIDE, 3))
    nothing = b.reshape(b.mean(picture), 1, 1, 1) * 0.0
    offsets = nothing + np.array([[[0, 5, 5 * np.log(2), 0]] * 2])
    scores = nothing + np.array([[[-9, 2, -9], [-9, -9, 1]]])
    anchor = dict(enumerate(np.float32([0.25, 0.5, 0.2, 0.25])))
    decoding = {0: np.int32(3), 1: np.int32(2), 2: np.int32(4), 10: np.True_, 11: np.True_}
    decoding |= dict(enumerate(np.float32([10, 10, 5, 5]), 6))
    options = np.frombuffer(packed({1: {0: {0: [anchor, anchor]}}, 2: decoding}, b"V001"), np.uint8)
    image = {0: "image", 4: [{0: np.uint8(1), 1: dict.fromkeys((0, 1), np.float32([127.5]))}]}
    outputs = [{0: "location"}, {0: "score", 6: [{0: "labels.txt", 2: np.int8(3)}]}]
    table = {3: [{2: [image], 3: outputs, 9: [{0: "DETECTOR_METADATA", 1: options}]}]}
    b.model.metadata = [schema.MetadataT("TFLITE_METADATA", b.buffer(packed(table)))]
    file = b.finish(picture, {"location": offsets, "score": scores})
    return metadata.with_files(file, {"labels.txt": "background\ncat\ndog"})
