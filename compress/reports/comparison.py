"""A report of any models side by side, outside a run."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from compress.data.dataset import Dataset
from compress.data.seen import Seen, unseen
from compress.data.splits import shuffled
from compress.errors import InputError
from compress.lite.runner import warmed_up
from compress.reports.accuracy import assess
from compress.reports.detections import Pictures
from compress.reports.document import new_report
from compress.reports.pages import FILES, adopt_report, write_report
from compress.reports.rows import ModelFile, measured
from compress.reports.tables import Row, baseline_among
from compress.reports.thresholds import tuned
from compress.reports.training_pictures import record_name, seen_by, seen_by_any
from compress.system.outputs import Outputs


def check_models(models: Sequence[ModelFile], chosen: str | None) -> None:
    """One that cannot run is named now, not after the others are scored."""
    if chosen not in (None, *(names := [model.name for model in models])):
        raise InputError(f"--chosen={chosen}: no model has that name. Name one of {', '.join(names)}.")
    for model in models:
        warmed_up(model.content, 1, model.file)


def compared(
    models: Sequence[ModelFile], chosen: str | None, scored: Pictures | None, detectors: Sequence[ModelFile] = ()
) -> Row:
    """The report. Of `models`, the `detectors` are scored, and the rest only weighed and timed."""
    if scored is None:
        return new_report(None, measured(models), chosen)
    examined = (baseline_among([model.name for model in detectors]), chosen)
    untuned = [model for model in detectors if model.name in examined and model.threshold is None]
    ready = {model.name: model for model in detectors}
    notes = list(scored.notes)
    if untuned:
        spare = _spare_pictures(scored, seen_by_any(untuned, scored.data))
        ready |= {model.name: model for model in tuned(untuned, spare)}
        notes += spare.notes
    scores = dict(zip(ready, assess(list(ready.values()), chosen, scored), strict=True))
    rows = [row | scores.get(row["name"], {}) for row in measured(models)]
    return new_report(scored.summary(), rows, chosen) | {"notes": notes}


def _spare_pictures(scored: Pictures, seen: Seen) -> Pictures:
    """Those of the split `tune`, or failing that of `train`, that are neither scored nor `seen`."""
    data, taken, notes = scored.data, {sample.id for sample in scored.samples}, list[str]()
    for name in ("tune", "train"):
        ids = set(data.splits.get(name, ())) - taken
        kept = unseen(data, [sample for sample in data.samples if sample.id in ids], seen)
        if count := len(ids) - len(kept):
            notes.append(f"Not used to tune a threshold, as a model was trained on them: {count:,} pictures of {name}.")
        if kept:
            return Pictures(data, name, shuffled(kept), notes=tuple(notes))
    return Pictures(data, "", (), notes=tuple(notes))


class ComparisonFolder:
    """Where a comparison's models are gathered with its report. It is checked when it is made, before any work."""

    def __init__(self, folder: Path, models: Sequence[ModelFile]) -> None:
        if (folder / "flags.txt").exists() and (folder / "stages").exists():
            raise InputError(f"--out={folder} is a run folder, whose report would be lost. Give another folder.")
        self._outputs = Outputs(folder)
        self._models = {model.name: replace(model, file=f"models/{model.name}.tflite") for model in models}
        adopt_report(self._outputs)
        new = [model.file for model in self._models.values() if not self._outputs.holds(model.file, model.content)]
        self._outputs.check([*FILES, *new])

    def write(self, report: Row, data: Dataset | None) -> Row:
        """The report as it was written, with its files' new names. What each model was trained on goes with it."""
        for model in self._models.values():
            if seen := seen_by(model.content, model.path, data):
                self._outputs.write(record_name(model.content), seen.to_bytes())
            self._outputs.write(model.file, model.content)
        report = report | {"models": [row | {"file": self._models[row["name"]].file} for row in report["models"]]}
        write_report(report, self._outputs)
        return report
