"""`Head.detect` as built-in operators, so that the file answers with boxes."""

from functools import reduce

import numpy as np
from ai_edge_litert import schema_py_generated as schema

from compress.data.boxes import OWN_VOTE
from compress.lite.builder import Builder, Tensor
from compress.tasks.convdet.head import SCORE_FLOOR, Head, decode


def detections(b: Builder, head: Head, logits: Tensor, confidence: Tensor, offsets: Tensor) -> dict[str, Tensor]:
    """The four standard outputs, from the three parts of the head."""
    confidence, index = b.top(b.real(b.reshape(confidence, -1)), head.candidates)
    sets = b.pairwise("FLOOR_DIV", index, head.sharing) if head.shared_classes else index
    logits = b.real(b.gather(b.reshape(logits, -1, head.classes), sets))
    odds = b.op("SOFTMAX", [logits], b.tensor(logits.shape), options=schema.SoftmaxOptionsT(beta=1.0))
    objectness = b.op("LOGISTIC", [confidence], b.tensor(confidence.shape))
    scores, best = b.top(b.reshape(odds * b.reshape(objectness, -1, 1), -1), head.candidates)
    row, label = _divmod(b, best, head.classes)
    index, label = b.gather(index, row), b.real(label)

    centre, size = _anchors(b, head, index)
    offsets = b.real(b.gather(b.reshape(offsets, -1, 4), index))
    corners = decode(b.gather(offsets, [1, 0], axis=1), b.gather(offsets, [3, 2], axis=1), centre, size, b)
    boxes = b.minimum(b.maximum(b.concat(corners), 0.0), 1.0)

    # Each class's boxes are moved clear of the others', so that one suppression serves them all.
    apart = boxes + b.reshape(label, -1, 1) * 2.0
    apart = _with_area(b, apart, best)
    limit = head.max_detections
    kept, kept_scores, count = b.tensor((limit,), np.int32), b.tensor((limit,)), b.tensor((), np.int32)
    settings = [b.constant(limit, np.int32), *map(b.constant, (head.nms_iou, SCORE_FLOOR, 0.0))]
    b.op("NON_MAX_SUPPRESSION_V5", [apart, scores, *settings], kept, kept_scores, count)
    chosen = b.gather(boxes, kept)
    if head.voting:
        votes = _overlapping(b, apart, kept, head.nms_iou) * (scores * scores * _above(b, scores, SCORE_FLOOR))
        total = b.product(votes, b.constant(np.ones((*scores.shape, 1)))) + OWN_VOTE
        chosen = b.minimum(b.pairwise("DIV", b.product(votes, boxes) + chosen * OWN_VOTE, total), 1.0)
    return {
        "location": b.reshape(chosen, 1, limit, 4),
        "category": b.reshape(b.gather(label, kept), 1, limit),
        "score": b.reshape(kept_scores, 1, limit),
        "number of detections": b.real(b.reshape(count, 1)),
    }


def _anchors(b: Builder, head: Head, index: Tensor) -> tuple[Tensor, Tensor]:
    """`Head.anchors_at`, as (y, x) in fractions of the picture. A table of them would outweigh a small network."""
    cell, shape = _divmod(b, index, head.per_cell)
    tables = [np.divide(part, head.input_size)[:, ::-1] for part in head.centre_grids()]
    columns: Tensor | int = head.grid[0]
    first, pitch = (table[0] for table in tables)
    if head.coarser_grids:
        past = [b.minimum(b.pairwise("FLOOR_DIV", cell, start), 1) for start in head.first_cells[1:-1]]
        scale = reduce(Tensor.__add__, past)
        cell -= b.gather(b.constant(head.first_cells, np.int32), scale)
        shape += b.gather(b.constant(np.arange(0, len(head.anchors), head.per_cell), np.int32), scale)
        columns = b.gather(b.constant(np.array(head.grids)[:, :1], np.int32), scale)
        first, pitch = (b.gather(b.constant(table), scale) for table in tables)
    y, x = _divmod(b, b.reshape(cell, -1, 1), columns)
    centre = b.real(b.concat([y, x])) * pitch + first
    return centre, b.gather(b.constant(np.divide(head.anchors, head.input_size)[:, ::-1]), shape)


def _overlapping(b: Builder, boxes: Tensor, kept: Tensor, min_iou: float) -> Tensor:
    """[kept, boxes]: 1 where the two overlap by more than `min_iou`, and otherwise 0."""
    sides = b.op("TRANSPOSE", [boxes, b.constant([1, 0], np.int32)], b.tensor(boxes.shape[::-1]))
    rows, low, high = b.reshape(kept, -1, 1), b.gather(sides, [0, 1]), b.gather(sides, [2, 3])

    def area(size: Tensor) -> Tensor:
        return b.gather(size, 0) * b.gather(size, 1)

    ends = b.minimum(b.gather(high, rows, axis=1), b.reshape(high, 2, 1, -1))
    shared = area(b.maximum(ends - b.maximum(b.gather(low, rows, axis=1), b.reshape(low, 2, 1, -1)), 0.0))
    areas = area(high - low)
    return _above(b, shared * (1 + 1 / min_iou) - areas, b.gather(areas, rows))


def _above(b: Builder, x: Tensor, bar: Tensor | float) -> Tensor:
    return b.real(b.op("GREATER", [x, bar if isinstance(bar, Tensor) else b.constant(bar)], b.tensor(x.shape, bool)))


def _with_area(b: Builder, boxes: Tensor, number: Tensor) -> Tensor:
    """`boxes`, with each one of no area swapped for a square that touches no other. `number` tells them apart.

    LiteRT is done with a box only once it overlaps itself, so one of no area would be chosen for every place left.
    """
    sides = b.gather(boxes, [2, 3], axis=1) - b.gather(boxes, [0, 1], axis=1)
    area = b.gather(sides, [0], axis=1) * b.gather(sides, [1], axis=1)
    flat = b.op("LESS_EQUAL", [area, b.constant(0.0)], b.tensor(area.shape, bool))
    squares = b.reshape(b.real(number), -1, 1) * -2.0 - [2.0, 2.0, 1.0, 1.0]
    return b.op("SELECT_V2", [flat, squares, boxes], b.tensor(boxes.shape))


def _divmod(b: Builder, x: Tensor, divisor: Tensor | int) -> tuple[Tensor, Tensor]:
    return b.pairwise("FLOOR_DIV", x, divisor), b.pairwise("FLOOR_MOD", x, divisor)
