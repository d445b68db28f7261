"""`squeezedet ship`."""

import json
from pathlib import Path
from typing import Any

from compress.errors import InputError
from compress.lite.inspection import download_bytes
from compress.reports.references import ModelReference, chosen_at, references_at
from compress.reports.tables import kb
from compress.system.files import write
from flags.ship import ShipFlags, asset_name
from pipelines.android.checks import checked
from pipelines.android.kotlin import recipes
from pipelines.android.project import application_module
from pipelines.terminal import say


def main(flags: ShipFlags, arguments: list[str]) -> int:
    if len(arguments) != 1:
        raise InputError("ship takes one model. Give a .tflite file or a run folder.")
    if flags.app is None:
        raise InputError("--app is missing. Give the folder of your Android project.")
    module = application_module(flags.app)
    given = _picked(Path(arguments[0]), flags)
    file = given.read()
    detector, download = checked(file, str(given.path)), download_bytes(file)
    if flags.max_size is not None and download > flags.max_size:
        say(
            f"--max_size was missed: the nearest model, {given.path}, is a {kb(download)} download against "
            f"{kb(flags.max_size)}. Nothing was copied. Make a smaller one with `squeezedet run --max_size`."
        )
        return 1
    target = module.assets / (flags.asset or _own_name(given.path))
    old = target.read_bytes() if target.exists() else None
    if old not in (None, file) and not flags.force:
        raise InputError(
            f"{target}: a different file is there. Replace it with --force, or keep both with --asset=NAME."
        )
    threshold = given.threshold(flags.threshold)
    shipped = {
        "name": given.name,
        "file": str(given.path),
        "asset": str(target),
        "action": "added" if old is None else "unchanged" if old == file else "replaced",
        "bytes": len(file),
        "download_bytes": download,
        "replaced": {"bytes": len(old), "download_bytes": download_bytes(old)} if old and old != file else None,
        "licence": detector.interface.licence,
        "classes": detector.classes,
        "input_size": detector.input_size,
        "threshold": threshold,
        "build_file": str(module.build_file),
        "runtimes": {
            runtime: {"gradle": list(map(module.dependency, recipe.libraries)), "kotlin": recipe.kotlin}
            for runtime, recipe in recipes(detector, target.name, threshold).items()
        },
    }
    if old != file:
        write(target, file)
    if module.sets_asset_folders:
        say(f"{module.build_file} sets its own asset folders. Check that {module.assets} is among them.")
    print(json.dumps(shipped, indent=1) if flags.json else _as_text(shipped))
    return 0


def _picked(path: Path, flags: ShipFlags) -> ModelReference:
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


def _own_name(path: Path) -> str:
    try:
        return asset_name(f"{path.stem}.tflite")
    except ValueError:
        raise InputError(f"{path}: Android would not pack a file of this name. Give one with --asset=NAME.") from None


def _as_text(shipped: dict[str, Any]) -> str:
    action = {"added": "Copied {file} to {asset}.", "replaced": "Replaced {asset} with {file}."}
    lines = [
        action.get(shipped["action"], "{asset} is already {file}.").format_map(shipped),
        f"It adds {kb(shipped['download_bytes'])} to the download and {kb(shipped['bytes'])} to the installed app.",
    ]
    if old := shipped["replaced"]:
        lines.append(f"The file that it replaced added {kb(old['download_bytes'])} and {kb(old['bytes'])}.")
    lines += [
        "The runtime comes on top: several MB for each processor type.",
        f"Licence of the weights: {' '.join(shipped['licence'].split())}",
    ]
    remarks = {"LiteRT": "recommended", "MediaPipe": "in place of LiteRT; it sends usage metrics to Google"}
    for runtime, recipe in shipped["runtimes"].items():
        gradle = "\n".join(f"    {line}" for line in recipe["gradle"])
        lines += [
            f"\n=== With {runtime} ({remarks[runtime]}) ===\n",
            f"Add to the dependencies in {shipped['build_file']}:\n\n{gradle}\n",
            f"Save as Detector.kt, under your package line:\n\n{recipe['kotlin'].rstrip()}",
        ]
    if "MediaPipe" not in shipped["runtimes"]:
        lines.append("\nMediaPipe cannot read a model that ends at its head. For it, run without --postprocess=false.")
    return "\n".join(lines)
