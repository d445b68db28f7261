"""The model that `ship` or `app` was asked for, checked for an app."""

from dataclasses import dataclass
from pathlib import Path

from compress.errors import InputError
from compress.lite.inspection import download_bytes
from compress.lite.runner import LiteDetector
from compress.reports.references import ModelReference, chosen_at, references_at
from compress.reports.tables import kb
from compress.system.progress import say
from flags.android import AndroidFlags
from pipelines.android import builtin
from pipelines.android.checks import checked
from pipelines.arguments.hints import hints_of

RUNTIMES = {"litert": "LiteRT", "builtin": "builtin"}  # from the flag's values to the recipes' names


@dataclass(frozen=True)
class Shipment:
    given: ModelReference
    file: bytes
    detector: LiteDetector
    download_bytes: int
    threshold: float


def shipment_at(path: Path, flags: AndroidFlags) -> Shipment | None:
    """None, once it has said why, if no model is within --max_size."""
    given = _picked(path, flags)
    file = given.read()
    detector, download = checked(file, str(given.path), hints_of(flags)), download_bytes(file)
    if flags.max_size is not None and download > flags.max_size:
        say(
            f"--max_size was missed: the nearest model, {given.path}, is a {kb(download)} download against "
            f"{kb(flags.max_size)}. Nothing was copied. Make a smaller one with `squeezedet run --max_size`."
        )
        return None
    if flags.runtime == "builtin" and (obstacle := builtin.obstacle(file)):
        raise InputError(
            f"{given.path}: the builtin runtime does not have {obstacle}. "
            "Give --runtime=litert, or one of squeezedet's own int8 models."
        )
    if not detector.interface.named:
        say(f"{given.path} does not name its classes, so the app shows their numbers. Name them with --class_names.")
    return Shipment(given, file, detector, download, given.threshold(flags.threshold))


def _picked(path: Path, flags: AndroidFlags) -> ModelReference:
    """The model asked for. If none is within --max_size, the smallest."""
    if flags.name is None and flags.max_size is None:
        return chosen_at(path)
    every = references_at(path)
    models = [model for model in every if flags.name in (None, model.name)]
    if not models:
        names = ", ".join(model.name for model in every)
        raise InputError(f"--name={flags.name}: {path} has no such model. Name one of {names}.")
    if flags.max_size is None or len(models) == 1:
        return models[0]
    sizes = {model.name: model.figure("download_bytes") or download_bytes(model.read()) for model in models}
    models.sort(key=lambda model: sizes[model.name])
    fitting = [model for model in models if sizes[model.name] <= flags.max_size] or models[:1]
    scored = [model for model in fitting if model.figure("map")]
    return max(scored, key=lambda model: model.row["map"]) if scored else fitting[-1]
