"""Telling at once that nothing has changed since a run finished, from its flags and its files' times."""

import glob
import os
from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

from compress.data.location import data_files
from compress.reports.pages import FILES
from compress.stages.keys import digest
from flags.parsing import as_flagfile
from flags.run import RunFlags
from pipelines.run.planning import weights_path


def stamp_of_inputs(flags: RunFlags) -> str:
    named = [Path(path) for path in (flags.backbone, flags.split, flags.train_split, flags.tune_split) if path]
    # With the files beside each: a description, or the parts of a checkpoint.
    for weights in filter(None, map(weights_path, (flags.weights, flags.teacher))):
        named += [weights, *weights.rglob("*"), *weights.parent.glob(f"{glob.escape(weights.stem)}.*")]
    files = _states([*named, *(data_files(flags.data) if flags.data else ())])
    return digest(version("squeezedet"), as_flagfile(flags, ("json", "out", "preset")), files)


def stamp_of_outputs(run: Path) -> str:
    return digest(_states([*(run / name for name in FILES), *run.glob("models/*"), *run.glob("weights/*")]))


def _states(paths: Iterable[Path]) -> list[tuple[int, int, int]]:
    """Each file's identity, size and time of change."""
    states = (os.stat(path) for path in paths if os.path.isfile(path))  # noqa: PTH113, PTH116 - they are faster
    return sorted((state.st_ino, state.st_size, state.st_ctime_ns) for state in states)
