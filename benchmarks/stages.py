"""Times a whole run stage by stage, and then every other command on its result.

    python -m benchmarks.stages DATA [RUN FLAG...]

The flags go to `squeezedet run`, whose folder is thrown away unless --out names a new one. Time in the training loop is
shown apart, since --minutes sets it.
"""

import sys
import tempfile
from itertools import pairwise
from pathlib import Path

from benchmarks.timing import timed
from compress.lite.runner import cores
from compress.reports.document import read_report
from compress.reports.rows import machine
from compress.reports.tables import as_text
from flags.parsing import parse
from flags.run import RunFlags

COMMAND = ("-m", "pipelines")
_PICTURES = 20  # for the commands that take a few


def main(data: str, *flags: str) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        run, few, given = (
            parse(RunFlags, flags)[0].out or Path(scratch, "run"),
            Path(scratch, "few.txt"),
            f"--data={data}",
        )
        if run.exists():
            sys.exit(f"--out={run} exists, and what it holds would not be timed. Give a new folder.")
        running = (*COMMAND, "run", given, *flags, f"--out={run}")
        whole = timed(*running)
        report = read_report(run)
        training = {name: stage["seconds"] for name, stage in report["training"].items()}
        marks = [(at, line.partition(":")[0]) for at, line in whole.lines if line.endswith(("starting", "measuring"))]
        table = [["", "clock", "of which training"]]
        for (start, name), (end, _) in pairwise([(0, "loading"), *marks, (whole.clock, "")]):
            table.append([f"run: {name}", f"{end - start:.1f} s", f"{training.get(name, 0):.1f} s"])
        table.append(["run: all", f"{whole.clock:.1f} s", f"{sum(training.values()):.1f} s"])

        few.write_text("\n".join((run / "splits" / "scored.txt").read_text().splitlines()[:_PICTURES]))
        some, chosen = (given, f"--split={few}"), run / "models" / f"{report['chosen']}.tflite"
        others = {
            "run, asked again": running[2:],
            "inspect": ("inspect", given, f"--out={scratch}/inspect"),
            f"evaluate, {_PICTURES} pictures": ("evaluate", chosen, *some),
            "compare, no data": ("compare", run),
            f"robustness, {_PICTURES} pictures": ("robustness", chosen, *some),
            "benchmark": ("benchmark", chosen),
        }
        table += [[name, f"{timed(*COMMAND, *arguments).clock:.1f} s", ""] for name, arguments in others.items()]
    print(f"{Path(data).name} {' '.join(flags)}, {cores()} cores of {machine()}\n\n{as_text(table)}")


if __name__ == "__main__":
    main(*sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
