"""A stage's bench in a run: whatever is costly is kept in the run folder, and never done twice."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

from compress.budget.bench import Bench, Part
from compress.budget.limits import Budget
from compress.data.boxes import Detections
from compress.data.mosaic import Mosaics
from compress.lite.export import export
from compress.models.detector import Detector
from compress.reports.detections import Pictures
from compress.reports.rows import ModelFile
from compress.training.hard_examples import focus_of
from compress.training.loop import History, Job, train
from compress.training.recipe import Augmentation, Recipe
from pipelines.run.callbacks import Watcher
from pipelines.run.folder import digest, kept_result
from pipelines.run.plan import Plan, Split
from pipelines.run.start import as_shipped
from pipelines.stages import STAGES


def recipe_of(plan: Plan) -> Recipe:
    given: dict[str, Any] = asdict(plan.flags) | {
        "rate": plan.flags.learning_rate,
        "canvas": plan.crop_size,
        "frozen": 0,
    }
    given["augmentation"] = Augmentation(**{spec.name: given[spec.name] for spec in fields(Augmentation)})
    return Recipe(**{spec.name: given[spec.name] for spec in fields(Recipe)})


def pictures_of(plan: Plan, split: Split, run: Path) -> Pictures:
    """Detections are kept under a digest of the split and the file, so they cannot go stale."""
    cache = run / "stages" / "detections" / digest(split.digest, plan.data.classes)
    return Pictures(plan.data, split.name, split.samples, cache)


@dataclass
class RunBench(Bench):
    plan: Plan
    stage: str
    round: int  # from 0
    folder: Path  # the round's own

    @staticmethod
    def of(plan: Plan, stage: str, number: int, folder: Path, mosaics: Mosaics, full: Detector) -> "RunBench":
        budget = Budget(**{spec.name: getattr(plan.flags, spec.name) for spec in fields(Budget)})
        return RunBench(
            plan,
            stage,
            number,
            folder,
            full=full,
            data=plan.data,
            train_samples=plan.train.samples,
            tune_samples=plan.tune.samples,
            mosaics=mosaics,
            recipe=recipe_of(plan),
            budget=budget if "quantize" in plan.stages else replace(budget, rounding=None),
            length=plan.lengths(stage)[number],
            turn=list(STAGES).index(stage),
            distil=plan.flags.distil,
            bfloat16=plan.flags.bfloat16,
        )

    def file(self, detector: Detector) -> bytes:
        return export(as_shipped(detector, self.plan.flags, self.plan.data), self.plan.flags.postprocess)

    def found(self, file: bytes, pictures: int) -> list[Detections]:
        return self._found(file, self.plan.tune, pictures)

    def focused(self, detector: Detector) -> "RunBench":
        """One that trains where `detector` goes wrong on the training pictures, with examples of this round's own."""
        found = self._found(export(self.in_int8(detector)), self.plan.train)
        recipe = replace(self.recipe, seed=self.recipe.seed + self.round)
        return replace(self, focus=focus_of(self.data, self.train_samples, found), recipe=recipe)

    def int8_map(self, detector: Detector, pictures: int) -> float:
        return self.tune_map(self.in_int8(detector), pictures)

    def once(self, name: str, make: Callable[[], Detector]) -> Detector:
        return kept_result(self.folder / name, self.record, make)

    def run(self, job: Job, part: Part) -> tuple[Detector, History]:
        with Watcher(self.stage, self.folder, part, self.int8_map) as watcher:
            return train(job, self.mosaics, self.folder / f"checkpoint{part.number or ''}.npz", watcher)

    def _found(self, file: bytes, split: Split, count: int | None = None) -> list[Detections]:
        pictures = replace(pictures_of(self.plan, split, self.folder.parent.parent), samples=split.samples[:count])
        return pictures.found_by([ModelFile(self.stage, self.stage, file)])[0]
