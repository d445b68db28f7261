"""What a run will do, worked out and checked before anything is trained."""

import hashlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from compress.budget.limits import Length
from compress.data.dataset import Dataset, Sample
from compress.data.fitting import Shapes
from compress.data.pictures import Size, check_picture, fingerprint
from compress.data.splits import has_objects, training_samples
from compress.errors import InputError
from compress.lite.runner import cores
from compress.models import backbone
from compress.models.detector import Detector
from flags.run import RunFlags
from pipelines.arguments.inputs import scored_data
from pipelines.run.start import crop_size_for, given_detector, starting_detector, takes_backbone
from pipelines.stages import STAGES, TRAIN_SHARE
from pipelines.terminal import bar

_DEFAULT_STAGES = ("train", "slim", "quantize")


@dataclass(frozen=True)
class Split:
    name: str
    samples: tuple[Sample, ...]
    digest: str  # of its pictures and labels


@dataclass(frozen=True)
class Plan:
    flags: RunFlags
    stages: tuple[str, ...]
    data: Dataset
    train: Split
    tune: Split  # for curves and choices
    scored: Split  # for the report alone
    start: Detector
    new_head: bool
    crop_size: Size

    @property
    def pretrained(self) -> Sequence[str]:
        """The layers that have learnt before this run."""
        if self.flags.weights is None:
            return backbone.LAYERS if takes_backbone(self.flags) else ()
        return list(self.start.kernels)[: -1 if self.new_head else None]

    def lengths(self, stage: str) -> list[Length]:
        """How long each round of a stage trains. Only train and slim can have more than one."""
        if stage in (steps := dict(self.flags.steps)):
            return [Length(count) for count in steps[stage]]
        others = sum(STAGES[name].time for name in self.stages)
        first = 0 if "train" not in self.stages else TRAIN_SHARE if others else 1
        seconds = 60 * self.flags.minutes * (first if stage == "train" else (1 - first) * STAGES[stage].time / others)
        return [Length.of(seconds)]


def stages_of(flags: RunFlags) -> tuple[str, ...]:
    for name, given in (("stages", flags.stages), ("steps", [each.stage for each in flags.steps])):
        if unknown := [stage for stage in given if stage not in STAGES]:
            raise InputError(f"--{name}: no stage is called {unknown[0]!r}. Name any of {','.join(STAGES)}.")
    stages = flags.stages or _DEFAULT_STAGES[flags.weights is not None :]
    if flags.weights is None and "train" not in stages:
        raise InputError("--stages leaves out train, so there is nothing to compress. Add train, or give --weights.")
    if flags.weights is None and not any(dict(flags.steps).get("train", [flags.minutes])):
        raise InputError("--minutes=0 trains nothing, so there is nothing to compress. Give --weights, or more time.")
    if flags.weights is None and not dict(flags.steps).get("train", [1])[0]:
        raise InputError("--steps skips the first round of train, which needs --weights. Give them, or that round.")
    return tuple(stage for stage in STAGES if stage in stages)


def make_plan(flags: RunFlags) -> Plan:
    stages = stages_of(flags)
    given = given_detector(flags)
    data, split, scored = scored_data(flags)
    train, tune = _training_samples(flags, data, scored)
    data = (given and data.in_order_of(given.description.classes)) or data
    for name, samples in ((flags.train_split, train), (flags.tune_split or flags.train_split, tune), (split, scored)):
        if not has_objects(samples, data):
            raise InputError(f"{data.root}: {name} has no {', '.join(data.classes[:8])}. Check it, and --classes.")
    shapes = Shapes(train, data.classes)
    start, new_head = starting_detector(flags, given, data, shapes, "train" in stages)
    crop_size = crop_size_for(flags, start, shapes)
    names = (flags.train_split, flags.tune_split or "tune", split)
    splits = [Split(name, each, _checked(name, each)) for name, each in zip(names, (train, tune, scored), strict=True)]
    return Plan(flags, stages, data, splits[0], splits[1], splits[2], start, new_head, crop_size)


def _training_samples(
    flags: RunFlags, data: Dataset, scored: Sequence[Sample]
) -> tuple[tuple[Sample, ...], tuple[Sample, ...]]:
    train, tune = training_samples(data, flags.train_split, flags.tune_split)
    reported = {sample.id for sample in scored}
    for name, samples in (("train_split", train), ("tune_split" if flags.tune_split else "train_split", tune)):
        if shared := [sample.id for sample in samples if sample.id in reported]:
            raise InputError(
                f"--{name} and --split share pictures, such as {shared[0]}, so the report would flatter. "
                "Give splits that share none."
            )
    return train, tune


def _checked(name: str, samples: Sequence[Sample]) -> str:
    """Decodes every picture, so that a broken one stops the run now. Gives a digest of pictures and labels."""

    def check(sample: Sample) -> str:
        check_picture(sample.path)
        return f"{fingerprint(sample.path)} {sample.labels}"

    with ThreadPoolExecutor(cores()) as pool:
        lines = bar(f"checking {name}", pool.map(check, samples), len(samples))
        return hashlib.sha1("\n".join(lines).encode()).hexdigest()
