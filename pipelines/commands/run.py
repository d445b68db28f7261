"""`squeezedet run`. A finished run answers from its report, before anything slow is imported."""

import json
import os
import re
import shlex
from dataclasses import replace
from pathlib import Path

from compress.data.location import data_name
from compress.data.summary import what_was_read
from compress.errors import InputError
from compress.models.weights import weight_paths
from compress.reports import summary
from compress.reports.document import read_report
from compress.reports.pages import FILES
from compress.reports.tables import as_text, models_table
from compress.reports.training_pictures import RUN_RECORD
from compress.stages import STAGES
from compress.stages.settings import Settings, row_names
from compress.system.progress import doing, say
from flags.run import RunFlags
from pipelines.run import continuing, migration
from pipelines.run.folder import FLAGS, SPLITS, RunFolder
from pipelines.run.planning import plan_of, settings_of, weights_path
from pipelines.run.stamps import stamp_of_inputs, stamp_of_outputs

_FINISHED = "stages/finished.json"


def main(flags: RunFlags, arguments: list[str]) -> int:
    if arguments:
        raise InputError(f"{arguments[0]}: run takes only flags. Give the data as --data=DIR.")
    settings, name = settings_of(flags), data_name(flags.data) if flags.data else "demo"
    run, shared = RunFolder(flags.out or Path("runs", flags.preset or name)), bool(os.environ.get("TF_CONFIG"))
    if shared and _assisted(run, flags):
        return 0
    with run.locked():
        migration.adopt(run)
        inputs = stamp_of_inputs(flags)
        finished = run.read(_FINISHED, dict[str, str]) if run.outputs.owns(_FINISHED) else None
        if shared or finished != {"inputs": inputs, "outputs": stamp_of_outputs(run.path)}:
            with doing("running"):  # so that no work between two bars is silent
                _run(run, flags, settings)
            run.write(_FINISHED, {"inputs": inputs, "outputs": stamp_of_outputs(run.path)})
        report = read_report(run.path)
    if flags.json:
        print(json.dumps(report, indent=1))
    else:
        print(as_text(models_table(report["models"])), "", *summary.headline(report), sep="\n")
        if minutes := report.get("more_minutes"):
            more = (f"--flagfile={run.path / FLAGS}", f"--out={run.path}", f"--minutes={minutes}")
            print(f"To go on: {shlex.join(('squeezedet', 'run', *more))}")
        print(
            *summary.method(report)[: report["data"]["generated"]],
            f"The report is {run.path / 'report.html'}",
            sep="\n",
        )
    return 1 if report["missed"] else 0


def _run(run: RunFolder, flags: RunFlags, settings: Settings) -> None:
    rows, given = row_names(settings), _given_names(run, flags, settings)
    models = [f"models/{name}.tflite" for name in ("original", "int8", *rows)]
    weights = [f"weights/{name}.{suffix}" for name in rows for suffix in ("npz", "json")]
    names = [*FILES, FLAGS, _FINISHED, RUN_RECORD, *SPLITS.values(), *models, *weights]
    run.outputs.check(name for name in names if name not in given)
    with doing("reading"):
        plan, flags = continuing.planned(run, flags)
        migration.carry_over(run, flags)
        plan = continuing.with_earlier_rounds(run, plan)
    for line in (*what_was_read(plan.data), *plan.notes):
        say(line)

    # They describe other flags or data, and must not outlive a run that stops half way. The stages keep their weights.
    stale = (name for name in run.outputs.names() if name.startswith(("models/", "weights/")) and name not in names)
    for name in (*FILES, *(name for name in stale if name not in given and _is_a_rows(name))):
        run.outputs.remove(name)
    run.record_splits({"train": plan.train.samples, "tune": plan.tune.samples, "scored": plan.scored.samples})

    with doing("loading TensorFlow"):  # only now that the input is known to be good
        from pipelines.run.results import run_in

    run_in(run, plan, flags, given)


def _is_a_rows(name: str) -> bool:
    """Whether a file of ours is one that a run writes, and not one that the user saved there through the library."""
    return bool(re.fullmatch(rf"\w+/({'|'.join(STAGES)})(-[\d.]+KB)?\.\w+", name))


def _given_names(run: RunFolder, flags: RunFlags, settings: Settings) -> list[str]:
    """The files of --weights, if they lie in the run folder. They are never replaced or removed."""
    folder, weights = run.path.resolve(), weights_path(flags.weights)
    paths = [path.resolve() for path in (weights, *weight_paths(weights))] if weights else []
    names = [path.relative_to(folder).as_posix() for path in paths if path.is_relative_to(folder)]
    rewritten = [name for name in row_names(settings) if name != "float" or "train" in settings.stages]
    files = {
        *(f"weights/{name}.npz" for name in rewritten),
        *(f"models/{name}.tflite" for name in ("int8", *rewritten)),
    }
    if files & set(names):
        raise InputError(f"--weights={flags.weights} would be replaced by this run's own. Give another --out.")
    return names


def _assisted(run: RunFolder, flags: RunFlags) -> bool:
    """On any machine of TF_CONFIG but the chief, lends a hand with training until the run is over."""
    from compress.training import loop, workers

    known = (run.recorded_splits(), continuing.model_for(run, flags)) if workers.is_chief() else None
    recorded, model = workers.from_chief(known)
    if not workers.is_chief():
        loop.assist(plan_of(replace(flags, model=model), recorded).mosaics)
    return not workers.is_chief()
