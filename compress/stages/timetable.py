"""How long each part of a run will take: the work that its plan holds, by this machine's timings.

The factors are counts of what the stages do, or are fitted to profiles of SqueezeDet and MobileNetV4.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

from compress.budget.limits import Budget
from compress.graph.cost import storage
from compress.lite.runner import cores
from compress.methods.statistics import positions_wanted
from compress.reports.thresholds import THRESHOLD_PICTURES
from compress.stages import LATER_BATCH
from compress.stages.plan import Plan
from compress.stages.runner import calibration_of
from compress.stages.settings import row_names, sized_name
from compress.stages.timings import Timings
from compress.training.callbacks import CURVE_PICTURES, CURVE_SHARE

_TRACING, _CONVERTING, _PAGES = 0.015, 0.03, 1.5  # in the serial unit: for a node, a node, and a report
_DIAGONAL = 3e-5  # of a kernel, to round it
_SHARE_FOR_A_DROP = 0.5  # of the weights: what slimming is taken to keep when only a search can tell
_SCORES_FOR_A_DROP = 5
_INPUTS_TRIED = 6
_MOST_INPUTS = 6912  # past which a layer's statistics are taken in blocks


class Entry(NamedTuple):
    part: str
    seconds: float
    training: float = 0.0  # of those


def timetable(plan: Plan, timings: Timings, done: int = 0, scored: bool = False) -> list[Entry]:
    """Without the first `done` stages. If `scored`, the baseline's detections are known already."""
    stages = list(_stages(plan, timings))[done:]
    if stages:
        stages[0] = stages[0]._replace(seconds=stages[0].seconds + _Work(plan, timings).decoding())
    return [*stages, Entry("report", _report(plan, timings, scored))]


def _stages(plan: Plan, timings: Timings) -> Iterator[Entry]:
    settings = plan.settings
    work = _Work(plan, timings)
    if "train" in settings.stages:
        training, besides = work.training("train")
        yield Entry("train", training + besides, training)
    for budget in settings.budgets:
        for stage in (stage for stage in settings.stages if stage != "train"):
            searching = work.searching(stage, budget)
            work = _Work(plan, timings, _share(plan, budget))
            training, besides = work.training(stage)
            name = sized_name(stage, budget.max_size if settings.smaller_sizes else None)
            yield Entry(name, searching + training + besides, training)


def _share(plan: Plan, budget: Budget) -> float:
    """Of the weights, after slimming."""
    if "slim" not in plan.settings.stages:
        return 1.0
    if budget.max_size is None:
        return min(_SHARE_FOR_A_DROP, 1 / budget.speedup)
    bits = plan.settings.search.bits_a_weight * 1.15 if plan.settings.final_rounding else 7
    return min(8 * budget.max_size / bits / storage(plan.start.model), 1 / budget.speedup)


def _report(plan: Plan, timings: Timings, scored: bool) -> float:
    full, small = _Work(plan, timings), _Work(plan, timings, _share(plan, plan.settings.budget))
    rows = len(row_names(plan.settings)) - 1
    pictures = len(plan.scored.samples) + min(len(plan.tune.samples), THRESHOLD_PICTURES)
    files = (not scored) * (timings.float_file + timings.int8_file) + rows * small.speed * timings.int8_file
    scoring = pictures * (files + (timings.decoding + 1e-3 * timings.serial * (rows + 2)) / cores())
    timing = 17 * (timings.float_file + (1 + rows * small.speed) * timings.int8_file)
    converting = _CONVERTING * len(plan.start.model.nodes) * timings.serial + 16 * timings.float_file * cores()
    exporting = rows * (small.calibrating() + small.deflating()) + full.deflating()
    return scoring + timing + converting + exporting + _PAGES * timings.serial


class _Work:
    """The seconds that each kind of work takes on the model, once it has only a `share` of its weights."""

    def __init__(self, plan: Plan, timings: Timings, share: float = 1.0) -> None:
        self._plan, self._timings, self._share, self._model = plan, timings, share, plan.start.model
        self.speed = share**0.5  # The first layers take much of the time, and lose few channels.
        self._examples = calibration_of(plan).count_for(self._model, self.speed)
        self._forward = self._examples * math.prod(plan.crop_size) * timings.pixel * self.speed
        self._tracing = _TRACING * len(self._model.nodes) * timings.serial
        sizes = [(layer, math.prod(self._model.kernels[layer.name].shape[:3])) for layer in self._model.layers]
        squares = [(layer, size, min(size, _MOST_INPUTS) * size) for layer, size in sizes]
        scale = self._examples * math.prod(plan.crop_size) / math.prod(self._model.input_size)
        products = sum(
            min(positions_wanted(self._model, layer), scale * math.prod(self._model.shapes[layer.name][:-1])) * square
            for layer, _, square in squares
        )
        self._covariances = 0.4 * products * share**1.5 * timings.multiply_add
        self._factoring = sum(square**2 / size for _, size, square in squares) * share**1.5 * timings.multiply_add

    def decoding(self) -> float:
        """Of the training pictures, each once."""
        drawn = math.inf if "train" in self._plan.settings.stages else 2 * self._examples
        return min(len(self._plan.train.samples), drawn) * self._timings.decoding

    def deflating(self) -> float:
        return self._model.parameters * self._share * 1e-6 * self._timings.serial

    def calibrating(self, pictures: int = 16) -> float:
        return pictures * (
            1.5 * math.prod(self._model.input_size) * self._timings.pixel * self.speed + self._timings.decoding
        )

    def _pass(self) -> float:
        """Measuring every layer on the examples."""
        return 1.3 * self._forward + self._covariances + self._factoring / 2

    def _statistics(self) -> float:
        return self._examples * self._timings.example + self._tracing + 2.5 * self._forward + self._pass()

    def _rounding(self) -> float:
        """Once, with a quick estimate of its size."""
        shapes = [
            (kernel[..., 0].size * self.speed, kernel.shape[3] * self.speed) for kernel in self._model.kernels.values()
        ]
        diagonals = sum(rows + math.ceil(rows / 128) * columns * (rows > 25) for rows, columns in shapes)
        return _DIAGONAL * diagonals * self._timings.serial + 0.4 * self.deflating()

    def _scoring(self, most: int, in_float: bool = False) -> float:
        file = self._timings.float_file if in_float else self._timings.int8_file
        return min(len(self._plan.tune.samples), most) * (file * self.speed + self._timings.decoding / cores())

    def searching(self, stage: str, budget: Budget) -> float:
        """All that a stage does but train."""
        settings, search = self._plan.settings, self._plan.settings.search
        by_drop = budget.max_drop is not None or not (budget.max_size or budget.max_latency)
        scores = by_drop * _SCORES_FOR_A_DROP * (self._scoring(search.pictures_to_choose, True) + self._forward / 3)
        if stage == "slim" and not (by_drop or budget.max_latency) and _share(self._plan, budget) == 1:
            return self.calibrating(2) + self.deflating()  # It fits with all its channels.
        if stage == "slim":
            small = _Work(self._plan, self._timings, _share(self._plan, budget))
            splits = 3 * (3 * small._rounding() + small._factoring / 2 + small._forward / 3) * bool(budget.max_size)
            ranking = self._statistics() + 1.5 * self._factoring
            an_input = small._pass() + small._scoring(search.pictures_to_show) * 2 + small.calibrating()
            inputs = (ranking + _INPUTS_TRIED * an_input) * bool(self._plan.other_inputs(self._model))
            return ranking + inputs + splits + scores + small._pass()
        if stage == "prune" and settings.second_order:
            return self._statistics() + self._pass() + 5 * self._rounding() + scores * (settings.sparsity is None)
        priced = "cluster" if settings.second_order and "cluster" in settings.stages else "quantize"
        if stage != priced or settings.final_rounding != "priced":
            return self.calibrating()
        points = _SCORES_FOR_A_DROP if by_drop else len(self._plan.for_budget(budget).settings.search.curve_factors)
        each = self._scoring(search.pictures_to_choose if by_drop else search.pictures_to_show) + self.deflating()
        trains = any(length.steps != 0 for length in settings.lengths(stage))
        ending = 8 * self._rounding() + 3 * self.deflating() if trains else self._pass() + 2 * self._rounding()
        ending += 3 * self._pass() + self._forward if trains and self._plan.tune.original else 0  # its refits
        each += by_drop * (self._rounding() + self._forward / 3)  # Its distance is taken too.
        curve = points * (each + self._rounding()) + 3 * self._rounding() + 3 * self.deflating()
        return self._statistics() + 1.5 * self.calibrating() + curve + ending

    def training(self, stage: str) -> tuple[float, float]:
        """In the loop, and around it: building the network, the points of its curve, and mining between rounds."""
        plan, timings, recipe = self._plan, self._timings, self._plan.settings.recipe
        pixels = math.prod(plan.crop_size) * timings.pixel * (2.4 * self.speed + 0.6 * (stage != "train"))
        step = recipe.batch * (pixels + timings.example) + 0.04 * self.deflating()
        lengths = {number: each for number, each in enumerate(plan.settings.lengths(stage)) if each.steps != 0}
        loop = 0.0
        for number, (steps, seconds) in lengths.items():
            each = step * (LATER_BATCH if number and stage == "train" else 1)
            loop += max(3 * self._tracing + (steps or 2 * recipe.warmup) * each, seconds)
        point = self._scoring(CURVE_PICTURES) + self.calibrating(8)
        curve = min(11 * point, 2 * point + CURVE_SHARE * loop) if lengths else 0
        later = len(lengths.keys() - {0})
        mining = later * len(plan.train.samples) * (timings.int8_file * self.speed + timings.decoding)
        return loop, len(lengths) * self._tracing + curve + mining
