"""Going on from what a run folder has trained: with its architecture, for more minutes, or on more pictures."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from compress.errors import InputError
from compress.graph.model import Model
from compress.models.weights import load_weights, weight_files
from compress.stages import STAGES
from compress.stages.keys import key_of
from compress.stages.plan import Plan
from compress.stages.settings import Settings
from compress.stages.start import architecture_of
from compress.system.progress import say
from compress.training.recipe import Length
from compress.training.store import Record
from flags.parsing import parse
from flags.run import RunFlags
from pipelines.run.folder import FLAGS, RunFolder
from pipelines.run.planning import plan_of, settings_of

_STARTS = "stages/start-"
_LEAST_MORE = 1.1  # times the seconds trained so far. Fewer are not worth a round of their own.


def planned(run: RunFolder, flags: RunFlags) -> tuple[Plan, RunFlags]:
    """The plan, and flags that would make it anywhere."""
    earlier, recorded = _earlier_flags(run), run.recorded_splits()
    flags = replace(flags, model=model_for(run, flags))
    plan = plan_of(flags, recorded)
    if "train" not in plan.settings.stages:
        return plan, flags
    if earlier and not flags.weights and (start := _earlier_weights(run, earlier, plan)):
        flags = replace(flags, weights=start, stages=plan.settings.stages)
        plan = plan_of(flags, recorded)
    return plan, flags


def model_for(run: RunFolder, flags: RunFlags) -> str | None:
    """A folder stays with the architecture that it was begun with."""
    if flags.model or flags.weights:
        return flags.model
    earlier = _earlier_flags(run)
    return (earlier and earlier.model) or architecture_of(settings_of(flags).start)


def _earlier_flags(run: RunFolder) -> RunFlags | None:
    try:
        return parse(RunFlags, [f"--flagfile={run.path / FLAGS}"])[0] if run.outputs.owns(FLAGS) else None
    except InputError:
        return None


def _earlier_weights(run: RunFolder, earlier: RunFlags, plan: Plan) -> Path | None:
    """To start from, if pictures have been added and nothing else has changed, now or in an earlier run."""
    before, now = set(run.recorded_splits().get("train", ())), {sample.id for sample in plan.train.samples}
    start = earlier.weights and run.path / "stages" / earlier.weights.parent.name / earlier.weights.name
    inherited = bool(start and start.match(f"{_STARTS}*/*") and start.exists())
    same = _training(settings_of(earlier)) == _training(plan.settings)
    if not same or not before <= now or (earlier.weights and not inherited):
        return None
    if before == now or not (run.outputs.owns("report.json") and run.outputs.owns("weights/float.npz")):
        return start
    model = load_weights(run.path / "weights" / "float")
    name = f"{_STARTS}{model.digest[:12]}/weights"
    for file, content in weight_files(model, name).items():
        run.outputs.write(file, content)
    say(f"There are {len(now - before):,} new training pictures. Training goes on from this folder's float model.")
    return run.path / f"{name}.npz"


def _training(settings: Settings) -> list[object]:
    return [settings.start, settings.recipe, *(getattr(settings, name) for name in STAGES["train"].settings)]


def with_earlier_rounds(run: RunFolder, plan: Plan) -> Plan:
    """Of the minutes for training, those that the folder has spent on the same start are its first rounds."""
    usual, model = plan.settings.lengths("train") if "train" in plan.settings.stages else [], plan.start.model
    left = asked = Length.of(sum(length.seconds for length in usual)).seconds
    rounds: list[Length] = []
    while left:
        key = key_of("train", len(rounds), model, model, plan)
        begun = any(run.path.glob(f"stages/train-{key}-{left:g}s"))
        fitting = [each for each in _finished(run, key) if each[0] * _LEAST_MORE < left]
        if begun or not fitting:
            break
        seconds, length, model = max(fitting, key=lambda each: each[0])
        rounds.append(length)
        left = Length.of(left - seconds).seconds
    if not rounds or rounds == usual[:-1]:
        return plan
    say(f"Training goes on from the {(asked - left) / 60:.1f} minutes that this folder has done.")
    return replace(plan, settings=replace(plan.settings, rounds=(*rounds, Length.of(left))))


def _finished(run: RunFolder, key: str) -> Iterator[tuple[float, Length, Model]]:
    """The rounds with this key: how long each took, how it was asked for, and its result."""
    for done in sorted(run.path.glob(f"stages/train-{key}-*/weights.done.json")):
        record, asked = run.read(str(done.relative_to(run.path)), Record), done.parent.name.rpartition("-")[2]
        if record and record.training:
            length = Length.of(float(asked[:-1])) if asked.endswith("s") else Length(int(asked))
            yield length.seconds or record.training.seconds, length, load_weights(done.with_name("weights"))
