"""`squeezedet ship`."""

import json
from pathlib import Path
from typing import Any

from compress.errors import InputError
from compress.lite.inspection import download_bytes
from compress.lite.runtimes import DOWNLOAD_BYTES, RUNTIME_DOWNLOADS
from compress.reports.tables import kb
from compress.system.files import write
from compress.system.names import ShownPaths
from compress.system.outputs import MANIFEST, Outputs
from compress.system.progress import say
from flags.android import package_name
from flags.ship import ShipFlags, asset_name
from pipelines.android.kotlin import Recipe, native_build, recipes
from pipelines.android.project import Module, application_module
from pipelines.android.shipment import RUNTIMES, shipment_at


def main(flags: ShipFlags, arguments: list[str]) -> int:
    if len(arguments) != 1:
        raise InputError("ship takes one model. Give a .tflite file or a run folder.")
    if flags.app is None:
        raise InputError("--app is missing. Give the folder of your Android project.")
    module = application_module(flags.app)
    if not (shipment := shipment_at(Path(arguments[0]), flags)):
        return 1
    given, file, detector = shipment.given, shipment.file, shipment.detector
    target = module.assets / (flags.asset or _own_name(given.path))
    old = target.read_bytes() if target.exists() else None
    if old not in (None, file) and not flags.force:
        raise InputError(
            f"{target}: a different file is there. Replace it with --force, or keep both with --asset=NAME."
        )
    runtimes, runtime = recipes(file, detector, target.name, shipment.threshold), RUNTIMES[flags.runtime]
    # The builtin runtime is too many files to paste.
    asked = flags.sources or flags.package or runtime == "builtin"
    written = _write_sources(module, runtimes[runtime], flags.package) if asked else []
    if old != file:
        write(target, file)
    if module.sets_asset_folders:
        say(f"{module.build_file} sets its own asset folders. Check that {module.assets} is among them.")
    shown = ShownPaths([given.path, module.build_file]) if flags.json else str
    shipped = {
        "name": given.name,
        "file": shown(given.path),
        "asset": shown(target),
        "action": "added" if old is None else "unchanged" if old == file else "replaced",
        "bytes": len(file),
        "download_bytes": shipment.download_bytes,
        "replaced": {"bytes": len(old), "download_bytes": download_bytes(old)} if old and old != file else None,
        "licence": detector.interface.licence,
        "classes": detector.classes,
        "input_size": detector.input_size,
        "threshold": shipment.threshold,
        "build_file": shown(module.build_file),
        "runtime": runtime,
        "sources": [shown(path) for path in written],
        "runtimes": {name: _described(name, recipe, module) for name, recipe in runtimes.items()},
    }
    print(json.dumps(shipped, indent=1) if flags.json else _as_text(shipped))
    return 0


def _own_name(path: Path) -> str:
    try:
        return asset_name(f"{path.stem}.tflite")
    except ValueError:
        raise InputError(f"{path}: Android would not pack a file of this name. Give one with --asset=NAME.") from None


def _write_sources(module: Module, recipe: Recipe, package: str | None) -> list[Path]:
    try:
        package = package or package_name(module.package or "")
    except ValueError:
        raise InputError(f"{module.build_file}: no plain namespace in it. Give one with --package=NAME.") from None
    # A project that `app` wrote lists our files one folder up.
    root = next((each for each in (module.folder, module.folder.parent) if (each / MANIFEST).is_file()), module.folder)
    out = Outputs(root, fix="Move it, or give another --package.")
    sources = recipe.sources(package, module.kotlin_folder)
    named = {module.source_set.relative_to(root) / name: text.encode() for name, text in sources.items()}
    out.check(name for name, content in named.items() if not out.holds(name, content))
    for name, content in named.items():
        out.write(name, content)
    return [root / name for name in named]


def _described(name: str, recipe: Recipe, module: Module) -> dict[str, Any]:
    source_set = module.source_set.relative_to(module.folder).as_posix()
    return {
        "gradle": list(map(module.dependency, recipe.libraries)),
        "gradle_android": [native_build(source_set)] if recipe.runtime_sources else [],
        "keep_rules": recipe.keep_rules,
        "download_bytes": DOWNLOAD_BYTES.get(name),
        "kotlin": recipe.kotlin,
    }


def _as_text(shipped: dict[str, Any]) -> str:
    action = {"added": "Copied {file} to {asset}.", "replaced": "Replaced {asset} with {file}."}
    lines = [
        action.get(shipped["action"], "{asset} is already {file}.").format_map(shipped),
        f"It adds {kb(shipped['download_bytes'])} to the download and {kb(shipped['bytes'])} to the installed app.",
    ]
    if old := shipped["replaced"]:
        lines.append(f"The file that it replaced added {kb(old['download_bytes'])} and {kb(old['bytes'])}.")
    lines.append(RUNTIME_DOWNLOADS)
    if "builtin" in shipped["runtimes"] and shipped["runtime"] != "builtin":
        lines.append("The builtin one can run this model: give --runtime=builtin.")
    lines.append(f"Licence of the weights: {' '.join(shipped['licence'].split())}")
    if shipped["sources"]:
        lines.append(_block("Wrote", shipped["sources"]))
        return "\n".join(lines + _build_steps(shipped["runtimes"][shipped["runtime"]], shipped["build_file"]))
    remarks = {"LiteRT": "recommended", "MediaPipe": "in place of LiteRT; it sends usage metrics to Google"}
    for runtime, remark in remarks.items():
        if recipe := shipped["runtimes"].get(runtime):
            lines += [f"\n=== With {runtime} ({remark}) ===", *_build_steps(recipe, shipped["build_file"])]
            lines.append(f"\nSave as Detector.kt, under your package line:\n\n{recipe['kotlin'].rstrip()}")
    if "MediaPipe" not in shipped["runtimes"]:
        lines.append("\nMediaPipe cannot read this model. It needs one with metadata that does not end at its head.")
    lines.append("\nWith --sources, ship writes LiteRT's Detector.kt into your package.")
    return "\n".join(lines)


def _build_steps(recipe: dict[str, Any], build_file: str) -> list[str]:
    steps = {
        "gradle": f"Add to the dependencies in {build_file}",
        "gradle_android": f"Add to the android block in {build_file}",
        "keep_rules": "For a minified build, add to proguard-rules.pro",
    }
    return [_block(heading, recipe[key]) for key, heading in steps.items() if recipe[key]]


def _block(heading: str, lines: list[str]) -> str:
    return f"\n{heading}:\n\n" + "\n".join(f"    {line}" for line in lines)
