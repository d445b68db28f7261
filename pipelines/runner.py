"""Running a plan's stages, each from where it was left."""

from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict, dataclass, replace
from functools import reduce
from importlib import import_module
from pathlib import Path
from typing import Any

from compress import training
from compress.budget.bench import joined
from compress.data.mosaic import Mosaics
from compress.files import write
from compress.models.detector import Detector
from flags.parsing import as_flagfile
from flags.values import Steps
from pipelines.bench import RunBench, file_of, pictures_of, recipe_of
from pipelines.folder import digest, stage_folder
from pipelines.meanwhile import scoring_meanwhile
from pipelines.plan import Plan
from pipelines.report.rows import Model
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
    mosaics, counts = mosaics_of(plan), list[Steps]()
    write_flags(plan, run, counts)

    def after(stage: str, detector: Detector, full: Detector | None = None) -> Result:
        named = ((name, getattr(plan.flags, name)) for name in STAGES[stage].flags)
        settings = [value for name, value in named if (name, value) not in UNNAMED]
        chooses = "max_size" in STAGES[stage].flags  # A budget search looks at the tuning pictures and at what follows.
        sees = [plan.train.digest, *([plan.tune.digest, plan.stages] if chooses else [])]
        records = []
        for number, length in enumerate(plan.lengths(stage)):
            key = digest(detector.digest, (full or detector).digest, sees, asdict(recipe_of(plan)), settings)
            folder = stage_folder(run, stage, key, *length)
            bench = RunBench.of(plan, stage, number, folder, mosaics, full or detector)
            detector = _resumed(detector, bench)
            records.append(bench.record)
        counts.append(Steps(stage, tuple(record.get("training", {}).get("steps", 0) for record in records)))
        write_flags(plan, run, counts)
        courses = [record["training"] for record in records if "training" in record]
        return Result(detector, records[0] | ({"training": reduce(joined, courses)} if courses else {}))

    results = {"float": after("train", plan.start) if "train" in plan.stages else Result(plan.start, {})}
    detector = full = results["float"].detector
    later = [stage for stage in plan.stages if stage != "train"]
    # A search for a latency needs a quiet machine.
    with _scoring_float(plan, full, run) if later and plan.flags.max_latency is None else nullcontext():
        for stage in later:
            results[stage] = after(stage, detector, full)
            detector = results[stage].detector
    training.dismiss()
    return results


def _scoring_float(plan: Plan, full: Detector, run: Path) -> AbstractContextManager[None]:
    """It is most of the report's work."""
    return scoring_meanwhile(pictures_of(plan, plan.scored, run), Model("float", "float", file_of(plan, full)))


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
