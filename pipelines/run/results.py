"""Running a plan in a run folder, and leaving its models, weights and report there."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from compress.models.weights import weight_files
from compress.reports.gallery import Gallery
from compress.reports.pages import write_report
from compress.reports.training_pictures import RUN_RECORD
from compress.stages.delivery import deliver, file_of
from compress.stages.plan import Plan, seen_by
from compress.stages.runner import Result, run_stages
from compress.system.framework import tf
from compress.system.gpu import unused_gpu
from compress.system.progress import doing, say
from compress.training import loop
from flags.parsing import as_flagfile
from flags.run import RunFlags
from flags.values import Steps
from pipelines.run.folder import FLAGS, RunFolder
from pipelines.run.forecast import forecast
from pipelines.run.store import FolderStore


def run_in(run: RunFolder, plan: Plan, flags: RunFlags, untouched: Sequence[str]) -> None:
    """`untouched` are the names of the weights that the run was given, if they lie in its folder."""
    if notice := unused_gpu(len(tf.config.list_physical_devices("GPU"))):
        say(notice)
    with doing("timing this machine"):
        say(forecast(run, plan))
    results: list[Result] = []
    _write_flags(run, plan, flags, results)
    for result in run_stages(plan, partial(FolderStore, run)):
        results.append(result)
        _write_flags(run, plan, flags, results)
        run.outputs.write(RUN_RECORD, seen_by(result.model).to_bytes())
        if len(results) == 1 and plan.settings.stages != ("train",) and plan.baseline == "float":
            early = file_of(plan, "float", result.model)
            run.outputs.write(early.file, early.content)
            say(f"The float model is ready to try: {run.path / early.file}")
    loop.dismiss()

    say("exporting and measuring")
    models, files, report = deliver(plan, results)
    for name, model in models.items():
        for file, content in weight_files(model, f"weights/{name}").items():
            if file not in untouched:
                run.outputs.write(file, content)
    for each in files:
        if each.file not in untouched:
            run.outputs.write(each.file, each.content)
    report["data"]["generated"] = not flags.data
    write_report(report, run.outputs, gallery=Gallery(plan.scored.samples))


def _write_flags(run: RunFolder, plan: Plan, flags: RunFlags, results: Sequence[Result]) -> None:
    """With the step counts that --minutes has come to, so that the file repeats the run on any machine."""
    counts = dict(flags.steps) | {result.stage: result.steps for result in reversed(results) if result.steps}
    settled = replace(flags, stages=plan.settings.stages, steps=tuple(Steps(*pair) for pair in counts.items()))
    run.outputs.write(FLAGS, as_flagfile(settled, ("preset", "json")))
