"""Files that suppress for themselves, and answer with boxes, classes, scores and their count."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

from compress.data.boxes import Detections
from compress.errors import InputError
from compress.lite import metadata_generated as fbs
from compress.lite.inspection import operators_of

POSTPROCESS = "TFLite_Detection_PostProcess"
STANDARD_OUTPUTS = ("location", "category", "score", "number of detections")
TOP_LEFT_BOTTOM_RIGHT = (1, 0, 3, 2)
_OPS = schema.BuiltinOperator


@dataclass(frozen=True)
class FinishedOutputs:
    classes: int | None
    outputs: tuple[int, ...] = (0, 1, 2, 3)  # where each of STANDARD_OUTPUTS is
    box_order: tuple[int, ...] = TOP_LEFT_BOTTOM_RIGHT  # where left, top, right and bottom are

    def detect(self, outputs: Sequence[np.ndarray], threshold: float) -> Detections:
        (boxes,), (labels,), (scores,), count = (outputs[i] for i in self.outputs)
        best = np.argsort(-scores[: round(count.item())], kind="stable")
        best = best[np.isfinite(scores[best] + boxes[best].sum(1))]
        return Detections(boxes[best][:, self.box_order], labels[best].round().astype(int), scores[best])


def finished_outputs(file: bytes, tensors: Sequence[fbs.TensorMetadataT], ours: bool) -> FinishedOutputs | None:
    """By the graph if it ends in the standard operator, and otherwise by its outputs' metadata, `tensors`."""
    classes = _class_count(file, ours)
    if outputs := _postprocess_outputs(file):
        for tensor in tensors:
            if _box_properties(tensor):
                _box_order(tensor)  # An app goes by the metadata, so it must not say something else altogether.
        return FinishedOutputs(classes, outputs)
    if len(tensors) != len(STANDARD_OUTPUTS):
        return None
    names = [(tensor.name or b"").decode() for tensor in tensors]
    # As in MediaPipe: outputs that do not have the standard names are taken to be in the standard order.
    outputs = tuple(map(names.index, STANDARD_OUTPUTS)) if set(names) == set(STANDARD_OUTPUTS) else (0, 1, 2, 3)
    return FinishedOutputs(classes, outputs, _box_order(tensors[outputs[0]]))


def _postprocess_outputs(file: bytes) -> tuple[int, ...] | None:
    """Where the operator's four results are among the file's outputs, which converters put in any order."""
    results: list[int] = []
    for code, operator in operators_of(file):
        if code == POSTPROCESS:
            results = operator.OutputsAsNumpy().tolist()
        elif code in (_OPS.QUANTIZE, _OPS.DEQUANTIZE) and operator.Inputs(0) in results:
            results[results.index(operator.Inputs(0))] = operator.Outputs(0)
    outputs = schema.Model.GetRootAs(file).Subgraphs(0).OutputsAsNumpy().tolist()
    return tuple(map(outputs.index, results)) if results and set(results) <= set(outputs) else None


def _box_properties(tensor: fbs.TensorMetadataT) -> fbs.BoundingBoxPropertiesT | None:
    properties = tensor.content and tensor.content.contentProperties
    return properties if isinstance(properties, fbs.BoundingBoxPropertiesT) else None


def _box_order(location: fbs.TensorMetadataT) -> tuple[int, ...]:
    box = _box_properties(location) or fbs.BoundingBoxPropertiesT()
    order = (0, 1, 2, 3) if box.index is None or not len(box.index) else tuple(box.index.tolist())
    as_edges = (box.type, box.coordinateType) == (fbs.BoundingBoxType.BOUNDARIES, fbs.CoordinateType.RATIO)
    if not as_edges or sorted(order) != [0, 1, 2, 3]:
        raise InputError(
            "its metadata does not give boxes as four edges in fractions of the picture. "
            "Export it with BOUNDARIES and RATIO boxes."
        )
    return order


def _class_count(file: bytes, ours: bool) -> int | None:
    for code, operator in operators_of(file):
        if code == POSTPROCESS:
            return flexbuffers.Loads(operator.CustomOptionsAsNumpy().tobytes())["num_classes"]
        if ours and code == _OPS.SOFTMAX:
            return int(schema.Model.GetRootAs(file).Subgraphs(0).Tensors(operator.Outputs(0)).ShapeAsNumpy()[-1])
    return None
