"""Carrying over a run folder in format 1: its files, its splits and its trained float model.

Its compression stages are redone, since the methods have changed.
"""

from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from pathlib import Path

import msgspec
import numpy as np

from compress.errors import InputError
from compress.graph.model import Model
from compress.models.weights import load_weights
from compress.reports.pages import adopt_report
from compress.stages import STAGES
from compress.stages.keys import key_of
from compress.system.progress import say
from compress.tasks.convdet.task import convdet_of
from compress.tasks.task import Task
from compress.training.recipe import Length
from compress.training.store import Record
from flags.parsing import parse
from flags.run import RunFlags
from pipelines.run.folder import FLAGS, SPLITS, RunFolder
from pipelines.run.planning import plan_of
from pipelines.run.store import FolderStore


def adopt(run: RunFolder) -> None:
    """Takes as ours the files of a run folder that has no manifest, as format 1's have none."""
    flags = run.path / FLAGS
    if not run.outputs.names() and (run.path / SPLITS["train"]).is_file() and flags.is_file() and _is_ours(flags):
        adopt_report(run.outputs)
        weights = [f"weights/{name}" for name in ("float", *STAGES) if _loads(run.path / "weights" / name)]
        stages = [path.relative_to(run.path) for stage in STAGES for path in run.path.glob(f"stages/{stage}-*/*.*")]
        run.outputs.adopt([f"{name}.{suffix}" for name in weights for suffix in ("npz", "json")])
        run.outputs.adopt(
            [f"models/{Path(name).name}.tflite" for name in weights] + ["models/int8.tflite"] * bool(weights)
        )
        run.outputs.adopt([*stages, "stages/finished.json", *SPLITS.values(), FLAGS])


def _is_ours(flags: Path) -> bool:
    names = {line.partition(b"=")[0] for line in flags.read_bytes().splitlines()}
    return {b"--stages", b"--train_split", b"--clusters", b"--anchors_per_object"} <= names


def _loads(weights: Path) -> bool:
    with suppress(InputError):
        return bool(load_weights(weights))
    return False


def carry_over(run: RunFolder, flags: RunFlags) -> None:
    """Files each finished round of `train` under the key that the folder's own flags have now."""
    if not run.outputs.owns(FLAGS) or "--unlabelled=" in (run.path / FLAGS).read_text(errors="replace"):
        return
    old, _ = parse(RunFlags, [f"--flagfile={run.path / FLAGS}"])
    if "train" not in dict(old.steps):
        return
    # The files that it names may have moved with it.
    backbone = "none" if old.backbone == "none" else flags.backbone
    old = replace(
        old, data=flags.data, weights=old.weights and flags.weights, backbone=backbone, unlabelled=flags.unlabelled
    )
    recorded = run.recorded_splits()
    try:
        plan = plan_of(old, recorded)
    except InputError:
        return
    if not {sample.id for sample in plan.train.samples} <= set(recorded["train"]):
        return
    model = plan.start.model
    for number, steps in enumerate(dict(old.steps)["train"]):
        if not (found := max(_rounds(run, steps), key=lambda each: _rank(run, *each), default=None)):
            return
        folder, trained = found
        timed = folder.name.rpartition("-")[2].removesuffix("s") if folder.name.endswith("s") else None
        store = FolderStore(
            run,
            "train",
            key_of("train", number, model, model, plan),
            Length.of(float(timed)) if timed else Length(steps),
        )
        store.record = run.read(f"stages/{folder.name}/weights.done.json", Record) or Record()
        store.settle_steps(steps)
        carried = replace(trained, task=_task(trained, plan.start.model), seen=plan.seen.to_bytes())
        model = store.once("weights", partial(copy, carried))
    say("The float model of this folder's earlier run is carried over.")


def _task(trained: Model, start: Model) -> Task:
    """Format 1 left voting to the export."""
    return msgspec.structs.replace(convdet_of(trained), voting=convdet_of(start).voting)


def _rounds(run: RunFolder, steps: int) -> Iterator[tuple[Path, Model]]:
    """The finished rounds of so many steps."""
    for done in run.path.glob("stages/train-*/weights.done.json"):
        record = run.read(str(done.relative_to(run.path)), Record)
        if record and record.training and record.training.steps == steps:
            yield done.parent, load_weights(done.with_name("weights"))


def _rank(run: RunFolder, folder: Path, model: Model) -> tuple[bool, float]:
    """The one that the folder's report is of, or else the newest."""
    shipped = run.outputs.owns("report.json") and load_weights(run.path / "weights" / "float").biases
    same = shipped and all(np.array_equal(bias, shipped.get(name, ())) for name, bias in model.biases.items())
    return bool(same), (folder / "weights.npz").stat().st_mtime
