"""`squeezedet run`. A finished run answers from its report, before anything slow is imported."""

import glob
import json
import os
import stat
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from compress.data.scenes import generated_scenes
from compress.errors import InputError
from compress.reports import summary
from compress.reports.document import read_report
from compress.reports.pages import FILES
from compress.reports.tables import as_text, models_table
from compress.system.files import write
from flags.parsing import as_flagfile
from flags.run import RunFlags
from pipelines.run.folder import digest, locked, read_record, write_record
from pipelines.run.plan import Plan, make_plan, stages_of


def main(flags: RunFlags, arguments: list[str]) -> int:
    if arguments:
        raise InputError(f"{arguments[0]}: run takes only flags. Give the data as --data=DIR.")
    stages_of(flags)
    if flags.data and not flags.data.is_dir():
        raise InputError(f"--data={flags.data}: no such folder. Give the folder that holds the pictures and labels.")
    run = flags.out or Path("runs") / (flags.preset or (flags.data or Path()).resolve().name)
    shared = bool(os.environ.get("TF_CONFIG"))
    if shared and _assisted(flags):
        return 0
    with locked(run):
        finished, inputs = run / "stages" / "finished.json", _stamp_of_inputs(flags, run)
        if shared or read_record(finished) != {"inputs": inputs, "outputs": _stamp_of_outputs(run)}:
            _run(flags, run)
            write_record(finished, {"inputs": inputs, "outputs": _stamp_of_outputs(run)})
        report = read_report(run)
    if flags.json:
        print(json.dumps(report, indent=1))
    else:
        print(as_text(models_table(report["models"])), "", *summary.headline(report), sep="\n")
        print(*summary.method(report)[: report["data"]["generated"]], f"The report is {run / 'report.html'}", sep="\n")
    return 1 if report["missed"] else 0


def _plan(flags: RunFlags) -> Plan:
    plan = make_plan(flags if flags.data else replace(flags, data=generated_scenes()))
    return replace(plan, flags=flags)


def _run(flags: RunFlags, run: Path) -> None:
    plan = _plan(flags)
    for name in FILES:  # They describe other flags or data, and must not outlive a run that stops half way.
        (run / name).unlink(missing_ok=True)
    for name, split in (("train", plan.train), ("tune", plan.tune), ("scored", plan.scored)):
        write(run / "splits" / f"{name}.txt", "".join(f"{sample.id}\n" for sample in split.samples))

    from pipelines.run.results import publish  # TensorFlow, only now that the input is known to be good.
    from pipelines.run.runner import run_stages

    publish(plan, run_stages(plan, run), run)


def _assisted(flags: RunFlags) -> bool:
    """On any machine of TF_CONFIG but the chief, lends a hand with training until the run is over."""
    from compress.training import loop as training
    from compress.training import workers
    from pipelines.run.runner import mosaics_of

    if not workers.is_chief():
        training.assist(mosaics_of(_plan(flags)))
    return not workers.is_chief()


def _stamp_of_inputs(flags: RunFlags, run: Path) -> str:
    named = [flags.data, flags.backbone, flags.split, flags.train_split, flags.tune_split]
    if weights := flags.weights:  # With the files beside it: a description, or the parts of a checkpoint.
        named += [weights, *sorted(weights.parent.glob(f"{glob.escape(weights.stem)}.*"))]
    files = [sorted(_states(os.path.realpath(path), {os.path.realpath(run)})) for path in named if path]
    return digest(as_flagfile(flags, ("json", "out", "preset")), files)


def _stamp_of_outputs(run: Path) -> str:
    return digest([sorted(_states(str(run.resolve() / name), set())) for name in (*FILES, "models", "weights")])


def _states(path: str, seen: set[str]) -> Iterator[tuple[str, int, int]]:
    """The size and time of change of every file at or under `path`, passing over the folders in `seen`."""
    try:
        state = os.stat(path)  # noqa: PTH116 - a Path for each of 100,000 files would take most of the time
    except OSError:
        return
    if not stat.S_ISDIR(state.st_mode):
        yield path, state.st_size, state.st_ctime_ns
    elif (real := os.path.realpath(path)) not in seen:
        seen.add(real)
        for entry in os.scandir(path):
            yield from _states(entry.path, seen)
