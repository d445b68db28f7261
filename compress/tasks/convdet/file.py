"""A ConvDet detector as a .tflite file, which takes pixels and answers with boxes."""

import json
from collections.abc import Sequence
from dataclasses import asdict, replace

import msgspec
from ai_edge_litert import schema_py_generated as schema

from compress.graph.model import Model
from compress.graph.operators.layout import Concat, Reshape
from compress.lite import metadata
from compress.lite.builder import Builder, Tensor
from compress.lite.pixels import from_pixels
from compress.lite.writing import verify, write_graph
from compress.tasks.convdet import postprocess
from compress.tasks.convdet.task import convdet_of, head_of


def detector_file(model: Model, with_postprocess: bool) -> bytes:
    b = Builder()
    picture, centred, written = from_pixels(b, with_parts(model))
    file = finish(b, model, picture, write_graph(b, written, centred), with_postprocess)
    verify(file, written)
    return file


def with_parts(model: Model) -> Model:
    """With the outputs logits, confidences and offsets. They differ 20× in range, so each has its own layers."""
    nodes = [node for node in model.nodes if node.name not in model.outputs]
    heads = [next(node for node in model.nodes if node.name == name) for name in model.outputs]
    kernels, biases, scales, ranges = dict(model.kernels), dict(model.biases), dict(model.scales), dict(model.ranges)
    outputs = []
    for part, channels in head_of(model).parts.items():
        rows = []
        for head in heads:
            name, scale = f"{head.name}/{part}", model.scales.get(head.name, ())
            nodes.append(msgspec.structs.replace(head, name=name))
            kernels[name], biases[name] = kernels[head.name][..., channels], biases[head.name][channels]
            if scale:
                scales[name] = scale[channels] if len(scale) > 1 else scale
            ranges |= {name: ranges[part]} if ranges else {}
            _, height, width, _ = model.shapes[head.name]
            rows.append(Reshape(f"{name}/row", (name,), (height * width, 0)))
        if len(heads) > 1:
            nodes += [*rows, Concat(part, tuple(row.name for row in rows), 1)]
        outputs.append(nodes[-1].name)
    split = replace(model, nodes=tuple(nodes), outputs=tuple(outputs))
    return replace(split, kernels=kernels, biases=biases, scales=scales, ranges=ranges)


def finish(b: Builder, model: Model, picture: Tensor, parts: Sequence[Tensor], with_postprocess: bool) -> bytes:
    """Adds the outputs, metadata and labels to a graph that has reached the head's parts."""
    head, files = head_of(model), {metadata.LABELS: "".join(f"{name}\n" for name in convdet_of(model).classes)}
    if with_postprocess:
        outputs = postprocess.detections(b, head, *parts)
    else:
        outputs = {name: b.real(part) for name, part in zip(head.parts, parts, strict=True)}
        files[metadata.DECODING] = json.dumps(asdict(head))
    described = b.buffer(metadata.describe(outputs, model.licence, files))
    b.model.metadata = [schema.MetadataT(metadata.NAME, described)]
    file, threshold = metadata.with_files(b.finish(picture, outputs), files), convdet_of(model).threshold
    return file if threshold is None else metadata.with_threshold(file, threshold)
