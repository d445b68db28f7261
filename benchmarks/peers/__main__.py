"""Compresses one detector with each peer, and draws the results beside ours.

    python -m benchmarks.peers WEIGHTS.npz DATA SPLIT OUT MINUTES [OURS.tflite...]

MINUTES is the training time for each setting of TFMOT and Torch-Pruning; 0 leaves them out. OUT keeps the environments,
files and scores, so the same command resumes. It ends with OUT/peers.svg and OUT/peers.md.
"""

import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec
import numpy as np
from ai_edge_litert import schema_py_generated as schema

import compress
from benchmarks.peers.drawing import Point, chart, table
from benchmarks.peers.environments import in_own_environment
from benchmarks.peers.tfmot_recipe import EARLY_LAYERS, collaborative
from compress.budget.context import Context
from compress.data.splits import select
from compress.graph.model import Model
from compress.lite.builder import Builder
from compress.metrics.scoring import fine_map, score
from compress.reports.detections import Pictures
from compress.reports.rows import ModelFile, measured
from compress.stages.keys import digest
from compress.stages.plan import make_plan
from compress.stages.runner import context_of
from compress.stages.settings import Settings
from compress.system.arrays import read_arrays
from compress.system.files import write
from compress.system.framework import tf
from compress.tasks.convdet.stock import completed, converted, split_head, stock_int8
from compress.training.recipe import Length
from compress.training.store import Store

EDGE_QUANTIZER = (("8", "MIN_MAX_UNIFORM_QUANT"), ("4", "OCTAV"))  # At 4 bits, min-max and MSE lose 6 points more.
TFMOT = ((0.66, 16),)  # sparsity, clusters
CODEC_STEPS = (0.1, 0.25)
CHANNELS_REMOVED = (0.4,)


def edge_quantizer(context: Context, out: Path, bits: str, algorithm: str) -> bytes:
    """It picks layers by their outputs' names, and calibrates through a signature. The converter's file gets both."""
    model = schema.ModelT.InitFromPackedBuf(converted(split_head(context.full), context.full))
    graph, kinds = model.subgraphs[0], [code.builtinCode for code in model.operatorCodes]
    layers = [op for op in graph.operators if kinds[op.opcodeIndex] == schema.BuiltinOperator.CONV_2D]
    for layer in layers[EARLY_LAYERS:]:
        graph.tensors[layer.outputs[0]].name += b" late"
    ends = ([schema.TensorMapT(str(i), i) for i in side] for side in (graph.inputs, graph.outputs))
    model.signatureDefs = [schema.SignatureDefT(*ends, "main")]
    write(out / "source.tflite", Builder(model).packed())
    np.save(out / "pictures.npy", context.calibration.pictures())
    files = (out / name for name in ("source.tflite", "pictures.npy", "result.tflite"))
    in_own_environment(out, "edge_quantizer", *files, bits, algorithm)
    return completed((out / "result.tflite").read_bytes(), context.full)


def mpeg_codec(context: Context, out: Path, stream: Path, step: float) -> bytes:
    """The float model that its stream decodes to."""
    return compress.export(changed_by("mpeg_codec", context.full, out, stream, step))


def torch_channels(context: Context, out: Path, ratio: float) -> bytes:
    """It chooses the channels. Our loop then trains the rest as it does after `slim`, and the converter makes int8."""
    detector = context.calibration.equalised(context.full)
    write(out / "nodes.json", msgspec.json.encode(detector.nodes))
    names = [layer.name for layer in detector.layers]
    bottlenecks = [name for name in names if "squeeze" in name]  # Thinning these by magnitude ruins the model.
    spared = [*names[:EARLY_LAYERS], *bottlenecks, *detector.outputs]
    thin = changed_by("torch_channels", detector, out, out / "nodes.json", ratio, *spared)
    trained = context.calibration.equalised(context.tuner.fine_tune(thin, context.search.slim_rate))
    return stock_int8(trained, context.calibration.pictures())


def changed_by(script: str, detector: Model, out: Path, *arguments: object) -> Model:
    """With the weights that a peer's script makes of its own."""
    source, result = out / "source.npz", out / "changed.npz"
    compress.save_weights(replace(detector, seen=b""), source)
    in_own_environment(out, script, source, result, *arguments)
    arrays = read_arrays(result, "Delete it.")
    kernels, biases = ({name: arrays[f"{name}/{kind}"] for name in detector.kernels} for kind in ("kernel", "bias"))
    return detector.with_weights(kernels, biases)


def entries(context: Context, out: Path, files: Path) -> Iterator[tuple[str, str, Callable[[], bytes]]]:
    """Each peer's name and setting, and how to make its file."""
    full = context.full
    halves = {"optimizations": [tf.lite.Optimize.DEFAULT], "target_spec": tf.lite.TargetSpec(None, [tf.float16])}
    yield "float model", "float32", partial(compress.export, full)
    yield "stock converter", "float16", lambda: completed(converted(split_head(full), full, **halves), full)
    yield "stock converter", "int8", lambda: stock_int8(full, context.calibration.pictures())
    for bits, algorithm in EDGE_QUANTIZER:
        setting = f"{bits} bits, {algorithm.removesuffix('_UNIFORM_QUANT').lower()}"
        yield "ai-edge-quantizer", setting, partial(edge_quantizer, context, out, bits, algorithm)
    for step in CODEC_STEPS:
        yield "nncodec", f"step {step}", partial(mpeg_codec, context, out, files / f"nncodec step {step}.nnc", step)
    if not context.tuner.trains:
        return
    time = f"{context.tuner.length.seconds / 60:g} min"
    for sparsity, clusters in TFMOT:
        setting = f"{sparsity:.0%} zeros, {clusters} clusters, {time}"
        yield "TFMOT", setting, partial(collaborative, context, sparsity, clusters)
    for ratio in CHANNELS_REMOVED:
        yield "Torch-Pruning", f"{ratio:.0%} fewer channels, {time}", partial(torch_channels, context, out, ratio)


def main(weights: str, folder: str, split: str, out: str, minutes: str, *ours: str) -> None:
    full = compress.load_weights(weights)
    plan = make_plan(compress.load_data(folder), full, Settings.of({"split": None}, has_weights=True))
    context = context_of("prune", plan, full, Length.of(60 * float(minutes)), Store())
    files, paths = Path(out, digest(full.digest, plan.data.root.resolve())), {}
    files.mkdir(parents=True, exist_ok=True)
    for peer, setting, make in entries(context, Path(out), files):
        if not (path := files / f"{peer} {setting}.tflite").exists():
            write(path, make())
        paths[peer, setting] = path
    paths |= {("squeezedet", path.stem): path for path in map(Path, ours)}

    samples = select(plan.data, split)
    models = [ModelFile(path.stem, path.name, path.read_bytes()) for path in paths.values()]
    found = Pictures(plan.data, split, samples).found_by(models)
    points = []
    for ((peer, setting), path), row, each in zip(paths.items(), measured(models), found, strict=True):
        stream, accuracy = path.with_suffix(".nnc"), fine_map(score(plan.data, samples, each))
        figures = [stream.stat().st_size] if stream.exists() else [row[key] for key in Point._fields[3:]]
        points.append(Point(peer, setting, accuracy, *figures))
    write(Path(out, "peers.svg"), chart(points))
    write(Path(out, "peers.md"), table(points))
    print(table(points))


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) > 5 else sys.exit(__doc__)
