"""The task of a model whose outputs are ConvDet heads, one for each scale, the finest first."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, Any, Literal

import numpy as np
from msgspec import Meta, structs

from compress.graph.folding import first_layers
from compress.graph.model import Model
from compress.graph.operators.layers import Conv
from compress.tasks.convdet.head import CANDIDATES, SCORE_FLOOR, Head, in_a_row
from compress.tasks.task import Objective, Task, Tensors

if TYPE_CHECKING:
    from compress.reports.detections import Pictures
    from compress.training.recipe import Recipe

MOST_DETECTIONS = 1000
_ANCHORS_AN_OBJECT = 20  # that score enough to matter
_ROOMIEST = 1500  # candidates. More would cost milliseconds to suppress.
Side = Annotated[float, Meta(gt=0, lt=1e9)]
Anchors = tuple[tuple[Side, Side], ...]


class ConvDet(Task, frozen=True):
    classes: Annotated[tuple[str, ...], Meta(min_length=1)]
    anchors: Annotated[Anchors, Meta(min_length=1)]
    anchor_centres: Literal["cell", "spread"] = "cell"
    nms_iou: Annotated[float, Meta(gt=0, le=1)] = 0.4
    max_detections: Annotated[int, Meta(gt=0)] = 100
    voting: bool = False  # each box is averaged with those that it suppresses
    shared_classes: bool = False  # a cell's anchors read one set of class logits
    candidates: Annotated[int, Meta(gt=0, le=10_000)] = CANDIDATES
    threshold: Annotated[float, Meta(ge=0, le=1)] | None = None  # the score with the best F1 on the tuning pictures

    def width(self, scales: int) -> int:
        """Of each of so many heads."""
        return Head.width(len(self.anchors) // scales, len(self.classes), self.shared_classes)

    def check(self, model: Model) -> None:
        if len(set(self.classes)) < len(self.classes):
            raise ValueError('"classes" must be different names')
        heads = [node for node in model.nodes if node.name in model.outputs]
        if not first_layers(model) or any(type(node) is not Conv or model.readers[node.name] for node in heads):
            raise ValueError("a ConvDet detector must begin and end with plain convolutions")
        for name in model.outputs:
            if (width := model.shapes[name][-1]) != self.width(len(heads)) or len(self.anchors) % len(heads):
                raise ValueError(
                    f"the head has {width} channels, but {len(self.anchors)} anchors and {len(self.classes)} classes "
                    f"need {self.width(len(heads))}"
                )

    def fisher_terms(self, model: Model, outputs: Tensors) -> Tensors:
        from compress.tasks.convdet import losses

        return [losses.fisher_terms(head_of(model), in_a_row(outputs, losses.tf))]

    def distillation_loss(self, model: Model, outputs: Tensors, taught: Tensors) -> Any:
        from compress.tasks.convdet import losses

        return losses.distillation_loss(head_of(model), in_a_row(outputs, losses.tf), in_a_row(taught, losses.tf))

    def objective(self, model: Model, recipe: Recipe) -> Objective:
        from compress.tasks.convdet.losses import DetectionObjective

        return DetectionObjective(head_of(model, recipe.augmentation.canvas), recipe)

    def output_ranges(self, model: Model, outputs: Sequence[Tensors]) -> dict[str, tuple[float, float]]:
        """Only anchors that can become detections count. The rest reach far wider, and would coarsen the grid."""
        head, answers = head_of(model), []
        for batch in outputs:
            logits, confidence, offsets = head.split(in_a_row(batch))
            best = np.argsort(-confidence)[: len(batch[0]) * self.candidates // 3]
            answers.append((logits[best], confidence[best], offsets[best]))
        logits, confidence, offsets = (np.concatenate(part) for part in zip(*answers, strict=True))
        ranges = {"confidence": (float(np.log(SCORE_FLOOR)) - 1, max(float(confidence.max()), 0.0) + 1)}
        for name, values in (("logits", logits), ("offsets", offsets)):
            low, high = np.quantile(values, [0.001, 0.999])
            ranges[name] = (min(1.25 * float(low), -1.0), max(1.25 * float(high), 1.0))
        return ranges

    def export(self, model: Model, with_postprocess: bool) -> bytes:
        from compress.tasks.convdet.file import detector_file

        return detector_file(model, with_postprocess)

    def layer_names(self, model: Model) -> list[str]:
        from compress.tasks.convdet.file import with_parts

        return super().layer_names(with_parts(model))

    def score(self, file: bytes, pictures: Pictures) -> float:
        from compress.metrics.scoring import fine_map, score
        from compress.reports.rows import ModelFile

        (found,) = pictures.found_by([ModelFile("model", "the model", file)])
        return fine_map(score(pictures.data, pictures.samples, found))


def with_detections(task: ConvDet, count: int) -> ConvDet:
    """Giving up to `count` boxes, or the limit, and with enough candidates for that many."""
    count = min(count, MOST_DETECTIONS)
    return structs.replace(task, max_detections=count, candidates=max(CANDIDATES, 3 * count))


def with_room_for(task: ConvDet, objects: int) -> ConvDet:
    """With enough candidates for so many in a picture. With fewer, the clear objects' anchors crowd out the rest."""
    return structs.replace(task, candidates=max(task.candidates, min(_ANCHORS_AN_OBJECT * objects, _ROOMIEST)))


def convdet_of(model: Model) -> ConvDet:
    assert isinstance(model.task, ConvDet)
    return model.task


def head_of(model: Model, input_size: tuple[int, int] | None = None) -> Head:
    """The head on pictures of `input_size`, by default the model's own."""
    task, size = convdet_of(model), input_size or model.input_size
    shapes = model.shapes if size == model.input_size else model.shapes_at(size)
    grid, *coarser = ((shapes[name][2], shapes[name][1]) for name in model.outputs)
    settings = task.nms_iou, task.max_detections, task.shared_classes, task.voting
    return Head(
        len(task.classes), task.anchors, task.anchor_centres, size, grid, *settings, tuple(coarser), task.candidates
    )


def croppable(model: Model) -> bool:
    """Whether the cells of a smaller picture lie as the input's do, so that it can be trained on crops."""
    grids = zip(head_of(model).grids, model.outputs, strict=True)
    whole = all(tuple(np.multiply(grid, model.strides[name])) == model.input_size for grid, name in grids)
    return whole and convdet_of(model).anchor_centres == "cell"
