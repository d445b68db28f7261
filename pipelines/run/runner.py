"""Running a plan's stages, each from where it was left."""

from dataclasses import asdict, dataclass, replace
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any

from compress.budget.bench import joined
from compress.data.mosaic import Mosaics
from compress.models.detector import Detector
from compress.system.files import write
from compress.training import loop as training
from flags.parsing import as_flagfile
from flags.values import Steps
from pipelines.run.bench import RunBench, recipe_of
from pipelines.run.folder import digest, stage_folder
from pipelines.run.plan import Plan
from pipelines.stages import STAGES, UNNAMED
from pipelines.terminal import say


@dataclass(frozen=True)
class Result:
    detector: Detector
    record: dict[str, Any]


def mosaics_of(plan: Plan) -> Mosaics:
    return Mosaics(plan.train.samples, plan.data.classes, plan.start.description.input_size)


def run_stages(plan: Plan, run: Path) -> dict[str, Result]:
    """The float model, under "float", and then each compression stage's."""
    results, mosaics = {"float": Result(plan.start, {})}, mosaics_of(plan)
    detector, counts = plan.start, list[Steps]()
    write_flags(plan, run, counts)
    for stage in plan.stages:
        named = ((name, getattr(plan.flags, name)) for name in STAGES[stage].flags)
        settings = [value for name, value in named if (name, value) not in UNNAMED]
        chooses = "max_size" in STAGES[stage].flags  # A budget search looks at the tuning pictures and at what follows.
        sees = [plan.train.digest, *([plan.tune.digest, plan.stages] if chooses else [])]
        records = []
        for number, length in enumerate(plan.lengths(stage)):
            full = detector if stage == "train" else results["float"].detector
            key = digest(detector.digest, full.digest, sees, asdict(recipe_of(plan)), settings)
            bench = RunBench.of(plan, stage, number, stage_folder(run, stage, key, *length), mosaics, full)
            detector = _resumed(detector, bench)
            records.append(bench.record)
        courses = [record["training"] for record in records if "training" in record]
        record = records[0] | ({"training": reduce(joined, courses)} if courses else {})
        results["float" if stage == "train" else stage] = Result(detector, record)
        counts.append(Steps(stage, tuple(record.get("training", {}).get("steps", 0) for record in records)))
        write_flags(plan, run, counts)
    training.dismiss()
    return results


def write_flags(plan: Plan, run: Path, counts: list[Steps]) -> None:
    """With the step counts that --minutes has come to, so that the file repeats the run on any machine."""
    steps = tuple(Steps(*pair) for pair in (dict(plan.flags.steps) | dict(counts)).items())
    write(run / "flags.txt", as_flagfile(replace(plan.flags, stages=plan.stages, steps=steps), ("preset", "json")))


def _resumed(detector: Detector, bench: RunBench) -> Detector:
    def checkpoints() -> list[Path]:
        return list(bench.folder.glob("checkpoint*.npz"))

    def apply() -> Detector:
        say(f"{bench.stage}: {'resuming' if checkpoints() else 'starting'}")
        return import_module(f"pipelines.stages.{bench.stage}").apply(detector, bench)

    result = bench.once("weights", apply)
    for checkpoint in checkpoints():
        checkpoint.unlink()
    return result
