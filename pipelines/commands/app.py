"""`squeezedet app`."""

import json
import shlex
from pathlib import Path

from compress.errors import InputError
from compress.lite.runtimes import DOWNLOAD_BYTES, RUNTIME_DOWNLOADS
from compress.reports.tables import kb
from compress.system.names import ShownPaths
from compress.system.outputs import Outputs
from flags.app import AppFlags
from pipelines.android.app import ASSET, SCRIPT, project_files
from pipelines.android.kotlin import recipes
from pipelines.android.shipment import RUNTIMES, shipment_at


def main(flags: AppFlags, arguments: list[str]) -> int:
    if len(arguments) != 1:
        raise InputError("app takes one model. Give a .tflite file or a run folder.")
    if flags.out is None:
        raise InputError("--out is missing. Give a folder for the project.")
    if not (shipment := shipment_at(Path(arguments[0]), flags)):
        return 1
    runtime, interface = RUNTIMES[flags.runtime], shipment.detector.interface
    recipe = recipes(shipment.file, shipment.detector, ASSET, shipment.threshold)[runtime]
    files = project_files(shipment.file, recipe, flags.package)
    _write(files, flags.out)

    if flags.json:
        shown = ShownPaths([shipment.given.path, flags.out])
        about = {"name": shipment.given.name, "file": shown(shipment.given.path), "project": shown(flags.out)}
        about |= {"package": flags.package, "runtime": runtime, "licence": interface.licence}
        sizes = {"download_bytes": shipment.download_bytes, "runtime_download_bytes": DOWNLOAD_BYTES[runtime]}
        print(json.dumps({**about, **sizes, "threshold": shipment.threshold, "files": sorted(files)}, indent=1))
        return 0
    print(f"Wrote a camera app for {shipment.given.path}, on the {runtime} runtime.")
    print(f"The model is {kb(shipment.download_bytes)} of its download. {RUNTIME_DOWNLOADS}")
    print(f"Licence of the weights: {' '.join(interface.licence.split())}")
    print(f"Open {flags.out} in Android Studio, and press Run.")
    if SCRIPT in files:
        print(f"Or, for the smallest APK: bash {shlex.quote(str(flags.out / SCRIPT))}")
    return 0


def _write(files: dict[str, bytes], folder: Path) -> None:
    out = Outputs(folder, fix="Give another --out, or use `squeezedet ship` to put a new model into an app.")
    out.check(name for name, content in files.items() if not out.holds(name, content))
    for name, content in files.items():
        out.write(name, content)
    for name in out.names():  # An earlier call's, for another package or runtime, would be compiled too.
        if name not in files and (name.startswith("app/src/") or name == SCRIPT):
            out.remove(name)
