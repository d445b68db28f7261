"""Everything that a run can be told. The names are those of `squeezedet run`'s flags."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from typing import Any

from compress.budget.limits import Budget
from compress.budget.settings import SearchSettings
from compress.errors import InputError
from compress.methods.settings import MethodSettings
from compress.stages import FURTHER_SIZE_TIME, STAGES, TRAIN_SHARE
from compress.training.recipe import Length, Recipe


@dataclass(frozen=True)
class Start:
    """The model that a run starts from. What is not given is fitted to the data."""

    model: str | None = None
    backbone: str | None = None  # a file of ImageNet weights, or "none"
    head: int | None = None
    shared_classes: bool | None = None
    input_size: tuple[int, int] | None = None
    anchors: tuple[tuple[float, float], ...] = ()
    crop_size: tuple[int, int] | None = None


@dataclass(frozen=True)
class Shipping:
    """What changes the file but not the weights."""

    postprocess: bool = True
    licence: str | None = None
    nms_iou: float | None = None
    voting: bool | None = None
    max_detections: int | None = None


@dataclass(frozen=True)
class Settings:
    stages: tuple[str, ...] = ()
    minutes: float = 30.0
    steps: tuple[tuple[str, tuple[int, ...]], ...] = ()  # for a stage, the length of each round, in place of minutes
    rounds: tuple[Length, ...] = ()  # that a plan has cut train's minutes into
    train_split: str = "train"
    tune_split: str | None = None
    split: str | None = "val"  # what is scored in the end, if anything
    start: Start = field(default_factory=Start)
    shipping: Shipping = field(default_factory=Shipping)
    budget: Budget = field(default_factory=Budget)
    smaller_sizes: tuple[int, ...] = ()  # than the budget's, falling: each gets a model too
    recipe: Recipe = field(default_factory=Recipe)
    frozen: int | None = None
    zoom: float | None = None
    backbone_rate: float = 0.3
    bfloat16: bool = True
    distil: bool = True
    sparsity: float | None = None
    second_order: bool = True
    clusters: int = 64
    methods: MethodSettings = field(default_factory=MethodSettings)
    search: SearchSettings = field(default_factory=SearchSettings)

    @staticmethod
    def of(given: Mapping[str, Any], has_weights: bool) -> Settings:
        """From flags by name, where None means the default. Bad combinations are refused."""
        given = {name: value for name, value in given.items() if value is not None}
        asked = given.pop("max_size", ())
        largest, *smaller = sorted(set(asked) if isinstance(asked, list | tuple) else {asked}, reverse=True) or [None]
        given |= {"max_size": largest, "smaller_sizes": tuple(smaller)}
        given |= {"rate": given["learning_rate"]} if "learning_rate" in given else {}
        settings = _filled(Settings(), given)
        stages = _stages(settings, has_weights)
        budget = settings.budget if "quantize" in stages else replace(settings.budget, rounding=None)
        return replace(settings, stages=stages, budget=budget, recipe=replace(settings.recipe, frozen=0))

    @property
    def budgets(self) -> list[Budget]:
        """One for each size, the largest first."""
        return [self.budget, *(replace(self.budget, max_size=size) for size in self.smaller_sizes)]

    @property
    def final_rounding(self) -> str | None:
        """How the weights will be rounded in the end, if at all."""
        return "priced" if self._clusters_by_price else self.budget.rounding

    @property
    def _clusters_by_price(self) -> bool:
        return self.second_order and "cluster" in self.stages

    def lengths(self, stage: str) -> list[Length]:
        """How long each round of a stage trains, for one size. Only train and slim can have more than one round."""
        if stage == "train" and self.rounds:
            return list(self.rounds)
        if stage in (steps := dict(self.steps)):
            return [Length(count) for count in steps[stage]]
        times = {name: each.time for name, each in STAGES.items()}
        if self._clusters_by_price:  # Then cluster does the rounding, and quantize only trains the shared values.
            times |= {"cluster": times["quantize"], "quantize": times["cluster"]}
        others = sum(times[name] for name in self.stages)
        first = 0 if "train" not in self.stages else TRAIN_SHARE if others else 1
        each_size = (1 + FURTHER_SIZE_TIME * len(self.smaller_sizes)) / len(self.budgets)
        share = first if stage == "train" else (1 - first) * each_size * times[stage] / others
        return [Length.of(60 * self.minutes * share)]


def sized_name(stage: str, size: int | None) -> str:
    return f"{stage}-{size / 1000:.10g}KB" if size else stage


def row_name(settings: Settings, stage: str, size: int | None) -> str | None:
    """Of a stage's result in the report. With several sizes, only the last stage's get a row."""
    if stage == "train":
        return "float"
    if not settings.smaller_sizes:
        return stage
    return sized_name(stage, size) if stage == settings.stages[-1] else None


def row_names(settings: Settings) -> list[str]:
    """Of every row but the stock converter's."""
    names = (
        row_name(settings, stage, each.max_size) for each in settings.budgets for stage in ("train", *settings.stages)
    )
    return list(dict.fromkeys(filter(None, names)))


def _filled[Part](defaults: Part, given: Mapping[str, Any]) -> Part:
    changes = {}
    for spec in fields(defaults):  # type: ignore[arg-type]
        if is_dataclass(value := getattr(defaults, spec.name)):
            changes[spec.name] = _filled(value, given)
        elif spec.name in given:
            changes[spec.name] = given[spec.name]
    return replace(defaults, **changes)  # type: ignore[type-var]


def _stages(settings: Settings, has_weights: bool) -> tuple[str, ...]:
    steps = dict(settings.steps)
    for name, given in (("stages", settings.stages), ("steps", steps)):
        if unknown := [stage for stage in given if stage not in STAGES]:
            raise InputError(f"--{name}: no stage is called {unknown[0]!r}. Name any of {','.join(STAGES)}.")
    if not settings.minutes >= 0:
        raise InputError(f"minutes={settings.minutes}: give 0 or more.")
    stages = settings.stages or ("train", "slim", "quantize")[has_weights:]
    if not has_weights:
        if "train" not in stages:
            raise InputError(
                "--stages leaves out train, so there is nothing to compress. Add train, or give --weights."
            )
        if not any(steps.get("train", [settings.minutes])):
            raise InputError(
                "--minutes=0 trains nothing, so there is nothing to compress. Give --weights, or more time."
            )
        if not steps.get("train", [1])[0]:
            raise InputError("--steps skips the first round of train, which needs --weights. Give them, or that round.")
    return tuple(stage for stage in STAGES if stage in stages)
