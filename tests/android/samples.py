"""Small models and Android projects, for the tests of everything that reads a .tflite."""

import json
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers
from PIL import Image

from compress.graph.channels import channel_groups, with_channels
from compress.graph.model import Model, Normalisation
from compress.graph.node import INPUT
from compress.graph.operators.activations import Relu6
from compress.graph.operators.arithmetic import Add
from compress.graph.operators.spatial import Resize
from compress.graph.sketch import Sketch
from compress.lite import metadata
from compress.lite.builder import Builder, Grid
from compress.lite.export import export
from compress.models.architectures import new_detector, with_new_head
from compress.tasks.convdet.task import ConvDet, head_of
from tests.lite.field_numbers import packed

SIZE = (96, 64)
CLASSES = ("car", "sign", "tree")


def narrow_detector(int8=False, **about):
    """A SqueezeDet an eighth as wide, with random weights that find boxes of every class and of many scores."""
    about = {"classes": CLASSES, "anchors": ((20, 14), (18, 36))} | about
    licence, standardised = about.pop("licence", "CC BY 4.0"), about.pop("standardised", False)
    wide = new_detector("squeezedet", ConvDet(**about), SIZE)
    model = with_channels(
        wide, {name: np.arange(max(8, each.size // 8)) for name, each in channel_groups(wide).items()}
    )
    rng, kernels = np.random.default_rng(0), {}
    for name, shape in ((name, kernel.shape) for name, kernel in model.kernels.items()):
        kernel = rng.normal(0, np.sqrt(2 / np.prod(shape[:3])), shape)
        kernels[name] = (kernel - kernel.mean((0, 1, 2))).astype(np.float32) * 1.15
    kernels["conv12"][..., head_of(model).parts["offsets"]] *= 0.15  # Boxes stay near their anchors.
    model = model.with_weights(kernels, {name: np.zeros(kernel.shape[3]) for name, kernel in kernels.items()})
    ranges = dict.fromkeys(model.shapes, (0.0, 12.0)) | dict.fromkeys(head_of(model).parts, (-6.0, 6.0))
    model = replace(model, licence=licence, normalisation=Normalisation(standardised=standardised))
    return replace(model, ranges=ranges) if int8 else model


def residual_detector(int8=False, scales=2, **about):
    """Inverted residual blocks under a pyramid of nearest resizes and adds, with a head at each scale."""
    net, levels = Sketch(SIZE), []
    x = net.conv("stem", INPUT, 3, 16, 2, activation=Relu6)
    for level in range(scales + 1):
        x = net.conv(f"down{level}", net.depthwise(f"down{level}/spread", x, 3, 2), 1, 24, activation=None)
        wide = net.depthwise(f"block{level}/spread", net.conv(f"block{level}/expand", x, 1, 48), 5, activation=Relu6)
        x = net.add(Add(f"block{level}", (x, net.conv(f"block{level}/project", wide, 1, 24, activation=None))))
        levels.append(x)
    for level in range(scales - 1, 0, -1):
        above = net.add(Resize(f"up{level}", (levels[level + 1],), (2.0, 2.0)))
        levels[level] = net.add(Add(f"merged{level}", (levels[level], above)))
    features = [net.conv(f"neck{level}", levels[level], 1, 32) for level in range(1, scales + 1)]
    outputs = tuple(net.conv(f"head{i}", source, 1, 1, activation=None) for i, source in enumerate(features))
    anchors = ((26, 26), (36, 24), (40, 52), (56, 34), (60, 60), (80, 50))[: 2 * scales]
    task = ConvDet(**{"classes": CLASSES, "anchors": anchors} | about)
    kernels, biases = net.random_weights(np.random.default_rng(0))
    kernels = {name: kernel * (0.4 if name.endswith("project") else 0.9) for name, kernel in kernels.items()}
    model = with_new_head(Model(tuple(net.nodes), outputs, SIZE, task, kernels, biases), task, 1, confidence=-2.0)
    if not int8:
        return model
    from compress.methods.calibrate import calibrated

    return calibrated(model, [np.asarray(picture(seed=seed)) for seed in range(4)])


@cache
def mobilenet(int8=True, postprocess=True):
    """The default detector with random weights, at two scales. Its size leaves an odd number of cells at stride 16."""
    from compress.methods.calibrate import calibrated
    from compress.training.standardising import initialised

    size, anchors = (112, 80), ((12, 12), (20, 14), (16, 28), (36, 30), (40, 60), (80, 50))
    task = ConvDet(CLASSES, anchors, voting=True, shared_classes=True)
    model = new_detector("mobilenetv4", task, size, 1, confidence=-1.0, strides=(8, 16))
    pictures = [np.asarray(picture(size, seed)) for seed in range(4)]
    model = initialised(model, np.stack(pictures), model.kernels)
    return export(calibrated(model, pictures) if int8 else model, postprocess)


@cache
def residual(scales, postprocess=True, **about):
    return export(residual_detector(True, scales, **about), postprocess)


@cache
def ours(int8=False, postprocess=True, **about):
    return export(narrow_detector(int8, **about), postprocess)


# The SSD's anchors as left, top, right, bottom. Each has its own class, whose score is one colour's mean.
SSD_BOXES = np.array([[0.1, 0.2, 0.5, 0.9], [0.6, 0.1, 0.9, 0.4], [0.55, 0.5, 1.0, 0.75]])


def ssd(
    kind=np.uint8,
    labels=b"car\n???\ntree\n",
    order=("location", "category", "score", "number of detections"),
    box_order=(1, 0, 3, 2),
    box_type=1,
    normalisation=([127.5], [127.5]),
    trained_on=(127.5, 127.5),
):
    """A detector as other tools make them, ending in TFLite_Detection_PostProcess. Its answer is known beforehand.

    Its metadata is written here from metadata_schema.fbs's field numbers, and not by `metadata.describe`.
    """
    b, (mean, deviation) = Builder(), trained_on
    grid = {np.uint8: Grid(1 / 127.5, 128), np.int8: Grid(1 / 127.5, 0), np.float32: None}[kind]
    picture = b.tensor((1, 20, 30, 3), kind, grid)
    colour = b.op("MEAN", [b.real(picture), b.constant([1, 2], np.int32)], b.tensor((1, 3)))
    shares = (colour * deviation + mean) * (1 / 255)
    scores = b.reshape(shares, 1, 3, 1) * np.eye(3, 4, 1)  # The first of four columns is the background.
    corners = SSD_BOXES[:, [1, 0, 3, 2]]
    anchors = np.hstack([(corners[:, :2] + corners[:, 2:]) / 2, corners[:, 2:] - corners[:, :2]])
    shapes = {"location": (1, 3, 4), "category": (1, 3), "score": (1, 3), "number of detections": (1,)}
    outputs = {name: b.tensor(shape) for name, shape in shapes.items()}
    b.op("CUSTOM", [b.constant(np.zeros((1, 3, 4))), scores, b.constant(anchors)], *outputs.values())
    b.model.operatorCodes[-1].customCode = "TFLite_Detection_PostProcess"
    settings = {"max_detections": 3, "max_classes_per_detection": 1, "num_classes": 3, "nms_iou_threshold": 0.6}
    settings |= {"nms_score_threshold": 0.01, "y_scale": 10.0, "x_scale": 10.0, "h_scale": 5.0, "w_scale": 5.0}
    b.graph.operators[-1].customOptions = list(flexbuffers.Dumps(settings))
    if box_order != (1, 0, 3, 2):
        outputs["location"] = b.gather(outputs["location"], np.array([1, 0, 3, 2])[np.argsort(box_order)], axis=2)

    described = {name: {0: name, 3: {0: np.uint8(1), 1: {}}} for name in order}
    described["location"][3] = {0: np.uint8(3), 1: {0: np.array(box_order, np.uint32), 1: np.int8(box_type)}}
    described["category"][6] = [{0: "labelmap.txt", 2: np.int8(3)}]
    image = {0: "image", 3: {0: np.uint8(2), 1: {0: np.int8(1)}}}
    if normalisation:
        image[4] = [{0: np.uint8(1), 1: dict(enumerate(np.array(part, np.float32) for part in normalisation))}]
    table = {0: "SSD", 3: [{2: [image], 3: list(described.values())}], 5: "Apache-2.0", 7: "1.0.0"}
    b.model.metadata = [schema.MetadataT("TFLITE_METADATA", b.buffer(packed(table)))]
    return metadata.with_files(b.finish(picture, {name: outputs[name] for name in order}), {"labelmap.txt": labels})


def no_detector():
    """A model of another kind: rows of a table, looked up by index, with no metadata."""
    b = Builder()
    index = b.tensor((1, 5), np.int32)
    return b.finish(index, {"rows": b.gather(b.constant(np.ones((2, 8))), index)})


def with_labels(file, text):
    return metadata.with_files(file, metadata.files_of(file) | {metadata.LABELS: text})


def picture(size=SIZE, seed=0):
    """Blots of colour."""
    blots = np.random.default_rng(seed).integers(0, 256, (6, 9, 3), np.uint8)
    return Image.fromarray(blots).resize(size, Image.Resampling.BICUBIC)


@cache
def scene():
    """A street, if the reference data is here, and otherwise blots."""
    frames = sorted(Path(__file__).resolve().parents[3].glob("shared/data/kitti-small/*/image_2/*"))
    return Image.open(frames[3]).convert("RGB") if frames else picture((1242, 375))


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, Image.Image):
        content.save(path)
    else:
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def android_project(folder):
    """As Android Studio's template lays it out, with a library beside the app."""
    put(folder / "settings.gradle.kts", 'include(":app", ":core")\n')
    put(folder / "build.gradle.kts", "plugins {\n    alias(libs.plugins.android.application) apply false\n}\n")
    put(folder / "app/build.gradle.kts", "plugins {\n    alias(libs.plugins.android.application)\n}\n")
    put(folder / "app/src/main/AndroidManifest.xml", '<manifest package="com.example.app"><application/></manifest>\n')
    put(folder / "core/build.gradle.kts", 'plugins {\n    id("com.android.library")\n}\n')
    return folder


def run_folder(folder, chosen, **models):
    """`models` maps each name to its file and the rest of its row."""
    rows = [{"name": name, "file": f"models/{name}.tflite"} | row for name, (_, row) in models.items()]
    for name, (file, _) in models.items():
        put(folder / "models" / f"{name}.tflite", file)
    put(folder / "report.json", json.dumps({"format": 1, "data": None, "chosen": chosen, "models": rows}))
    return folder


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def unmatched(expected, found, pixels, score, least=0.0):
    """Those of `expected`, from the score `least` up, with no twin in `found`. Both are lists as `detect` prints."""

    def twins(a, b):
        near = np.abs(np.subtract(a["box"], b["box"])).max() <= pixels and abs(a["score"] - b["score"]) <= score
        return a["label"] == b["label"] and near

    return [a for a in expected if a["score"] >= least and not any(twins(a, b) for b in found)]
