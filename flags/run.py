"""Flags of `squeezedet run`."""

from dataclasses import dataclass
from pathlib import Path

from compress.training.recipe import Augmentation, Recipe
from flags import values
from flags.evaluate import ScoringFlags
from flags.parsing import flag, presets
from flags.values import Size, Steps, number, one_of, whole

_RECIPE, _AUGMENTATION = Recipe(), Augmentation()


@dataclass(frozen=True)
class RunFlags(ScoringFlags):
    preset: str | None = flag(None, str, f"A shipped set of flags: {', '.join(presets())}. Flags given after it win.")
    out: Path | None = flag(None, values.path, "The run folder. By default runs/ and the preset's or data's name.")
    train_split: str = flag("train", str, "What to train on: a split's name, or a file of image ids.")
    tune_split: str | None = flag(None, str, "What to make choices on. By default a part of the training split.")

    max_size: tuple[int, ...] = flag(
        (),
        values.byte_counts,
        "The most the download may weigh, such as 300KB. Several give a model each: 100KB,200KB.",
    )
    max_drop: float | None = flag(
        None, number(0, 100), "The most accuracy, in points, to lose: mAP, top-1, or with no labels agreement."
    )
    max_latency: float | None = flag(None, values.milliseconds, "The most a picture may take here, such as 20ms.")
    stages: tuple[str, ...] = flag(
        (), values.names, "Any of train,slim,prune,cluster,quantize. By default train,slim,quantize."
    )
    minutes: float = flag(30.0, number(), "Time to spend on training, over all stages. 0 does none.", clears="steps")
    steps: tuple[Steps, ...] = flag((), values.steps, "Exact lengths in place of --minutes: slim:900,train:8000+4000.")

    weights: Path | None = flag(
        None, values.path, "A model to start from: ours, a run folder, or any .tflite, Keras or SavedModel."
    )
    teacher: Path | None = flag(
        None, values.path, "train: weights or a run folder of ours, whose features the model learns besides the labels."
    )
    padding: str | None = flag(None, one_of("same", "valid"), "For another project's --weights: same or valid.")
    head_classes: tuple[str, ...] = flag((), values.names, "For another project's --weights: its classes, in order.")
    backbone: str | None = flag(None, str, "A file of ImageNet weights, or none. By default they are downloaded once.")
    model: str | None = flag(
        None,
        one_of("mobilenetv4", "squeezedet", "fast_yolo", "googlenet"),
        "mobilenetv4, squeezedet, fast_yolo or googlenet. By default the run folder's, or else mobilenetv4.",
    )
    head: int | None = flag(
        None, lambda text: int(one_of("1", "3")(text)), "The side of the head's kernel: 1 as on mobilenetv4, or 3."
    )
    shared_classes: bool | None = flag(
        None, values.truth, "true gives a new head's anchors one set of class scores. For squeezedet, above 5 classes."
    )
    input_size: Size | None = flag(None, values.size, "The model's input, such as 640x480. By default fitted.")
    anchors: tuple[Size, ...] = flag((), values.sizes, "Anchor shapes, such as 36x37,115x59. By default fitted.")
    nms_iou: float | None = flag(None, number(0.01, 1), "Boxes of a class that overlap more than this are one object.")
    voting: bool | None = flag(None, values.truth, "true averages a box with those it suppresses, as new models do.")
    max_detections: int | None = flag(
        None, whole(1, 1000), "The most boxes that the model gives. By default 100, or more for crowds."
    )
    postprocess: bool = flag(True, bool, "false ends the file at the head, for the GPU delegate.")
    licence: str | None = flag(None, str, "The weights' licence, for the model's metadata.")

    speedup: float = flag(1.0, number(1, 100), "How many times as fast as the full int8 model it must run here.")
    bits: int | None = flag(
        None,
        whole(2, 8),
        "quantize: a kernel keeps at most 2^bits values. By default 6, or 8 for another tool's model.",
    )
    rounding: str = flag(
        "priced", one_of("priced", "nearest"), "quantize: priced spends bits where they matter; nearest does not."
    )
    distil: bool = flag(True, bool, "Compression stages learn from the float model as well as from the labels.")
    sparsity: float | None = flag(
        None, number(0, 0.99), "prune: the share of weights to make zero. By default as the budgets need or allow."
    )
    second_order: bool = flag(
        True, bool, "false has prune go by magnitude and cluster space its values evenly, as Deep Compression does."
    )
    clusters: int = flag(64, whole(3, 256), "cluster: the shared values in each kernel, counting zero.")

    optimizer: str = flag(_RECIPE.optimizer, one_of("soap", "adam", "sgd"), "soap, adam or sgd.")
    learning_rate: float = flag(_RECIPE.rate, number(), "The peak rate; but for sgd, relative to a layer's weights.")
    halve_every: int = flag(_RECIPE.halve_every, whole(), "Steps between halvings of the rate. 0 lowers it evenly.")
    warmup: int = flag(_RECIPE.warmup, whole(2), "Steps over which the rate rises to its peak.")
    batch: int = flag(_RECIPE.batch, whole(1, 4096), "Training pictures in a step, over all devices.")
    loss: str = flag(_RECIPE.loss, one_of("quality", "paper", "yolo"), "quality, paper (SqueezeDet's) or yolo.")
    anchors_per_object: int = flag(_RECIPE.anchors_per_object, whole(1), "The most anchors that answer for an object.")
    weight_decay: float = flag(_RECIPE.weight_decay, number(), "How much kernels shrink in a step, times the rate.")
    dropout: float = flag(_RECIPE.dropout, number(0, 0.9), "The share of the head's input dropped in training.")
    clip: float = flag(_RECIPE.clip, number(1e-6), "The gradient's greatest norm.")
    frozen: int | None = flag(None, whole(), "First convolutions left alone. By default 3 of mobilenetv4, else 1.")
    backbone_rate: float = flag(0.3, number(0, 1), "train: the share of the rate for layers that come trained.")
    bfloat16: bool = flag(True, bool, "Train in bfloat16 on a CPU that has it, which is faster.")
    crop_size: Size | None = flag(None, values.size, "The size of a training picture. By default fitted.")
    context: float = flag(_AUGMENTATION.context, number(), "Pixels kept around an object. 0 trains on plain crops.")
    background: float = flag(_AUGMENTATION.background, number(0, 1), "The share of windows not placed on an object.")
    zoom: float | None = flag(
        None, number(1, 4), "The most that a window is enlarged or shrunk. By default 1.5, or 1.25 for squeezedet."
    )
    corruption: float = flag(
        _AUGMENTATION.corruption, number(0, 1), "The chance of each change of brightness, contrast, colour and blur."
    )
    flip: bool = flag(True, bool, "Mirror half of the windows. Turn it off where left and right differ.")
    seed: int = flag(0, whole(), "Seeds the first weights and the order of examples.")
