"""MediaPipe Model Maker's files: offsets and scores for the anchors that DETECTOR_METADATA lists."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from compress.data.boxes import Detections
from compress.lite import metadata_generated as fbs
from compress.lite.heads.suppression import best_classes, suppressed

NAME = b"DETECTOR_METADATA"
NMS_IOU = 0.3  # As in MediaPipe's ObjectDetector, which also suppresses across classes.
MAX_DETECTIONS = 100
_MOST_STRETCH = 20.0  # so that exp stays finite


@dataclass(frozen=True, eq=False)
class AnchoredOutputs:
    classes: int
    anchors: np.ndarray  # [anchors, 4]: x, y, width and height, in fractions of the input's sides
    scales: np.ndarray  # [4]: what the offsets of x, y, width and height are divided by
    exponential: bool
    sigmoid: bool
    outputs: tuple[int, int]  # where the offsets and the scores are

    def decode(self, outputs: Sequence[Any], xp: Any = np) -> tuple[Any, Any]:
        """Boxes [batch, anchors, 4] and scores [batch, anchors, classes]."""
        offsets, scores = (outputs[i] for i in self.outputs)
        offsets = xp.stack([offsets[..., i] for i in (1, 0, 3, 2)], -1) / self.scales
        centre = self.anchors[:, :2] + offsets[..., :2] * self.anchors[:, 2:]
        stretch = xp.exp(xp.minimum(offsets[..., 2:], _MOST_STRETCH)) if self.exponential else offsets[..., 2:]
        half = stretch * self.anchors[:, 2:] / 2
        boxes = xp.concatenate([centre - half, centre + half], -1)
        return boxes, 0.5 + 0.5 * xp.tanh(scores / 2) if self.sigmoid else scores

    def detect(self, outputs: Sequence[np.ndarray], threshold: float) -> Detections:
        (boxes,), (scores,) = self.decode(outputs)
        return suppressed(best_classes(boxes, scores, threshold), NMS_IOU, MAX_DETECTIONS, across_classes=True)


def anchored_outputs(graph: fbs.SubGraphMetadataT) -> AnchoredOutputs | None:
    entry = next((entry for entry in graph.customMetadata or () if entry.name == NAME), None)
    if entry is None or len(graph.outputTensorMetadata) != 2:
        return None
    options = fbs.ObjectDetectorOptionsT.InitFromPackedBuf(entry.data.tobytes())
    listed, decoding = options.ssdAnchorsOptions.fixedAnchorsSchema.anchors, options.tensorsDecodingOptions
    anchors = np.array([(each.xCenter, each.yCenter, each.width, each.height) for each in listed], np.float32)
    scales = np.array([decoding.xScale, decoding.yScale, decoding.wScale, decoding.hScale], np.float32)
    if not scales.all():
        raise ValueError("an offset's scale is 0")
    outputs = (1, 0) if graph.outputTensorMetadata[0].name == b"score" else (0, 1)
    return AnchoredOutputs(
        decoding.numClasses, anchors, scales, decoding.applyExponentialOnBoxSize, decoding.sigmoidScore, outputs
    )
