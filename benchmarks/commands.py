"""Times the commands that read a .tflite, start to end, against their targets.

    python -m benchmarks.commands MODEL.tflite KITTI_DIR [PICTURES]

The yardstick for a folder is a process that only decodes, resizes and invokes the interpreter, on as many cores as the
commands use. The status is 1 if a target is missed.
"""

import compileall
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.timing import timed
from compress.data.formats import open_dataset
from compress.data.splits import select, with_splits
from compress.lite.runner import cores
from compress.reports.rows import machine
from compress.reports.tables import as_text

BARE = """
import sys, threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
import numpy as np
from ai_edge_litert.interpreter import Interpreter
from PIL import Image

own = threading.local()

def infer(path):
    if not hasattr(own, "model"):
        own.model = Interpreter(sys.argv[1], num_threads=1)
        own.model.allocate_tensors()
        (own.input,) = own.model.get_input_details()
    picture, size = Image.open(path), tuple(own.input["shape"][2:0:-1].tolist())
    picture = picture.transform(size, Image.Transform.EXTENT, (0, 0, *picture.size), Image.Resampling.BILINEAR)
    own.model.set_tensor(own.input["index"], np.asarray(picture)[None])
    own.model.invoke()

with ThreadPoolExecutor(int(sys.argv[3])) as pool:
    list(pool.map(infer, Path(sys.argv[2]).iterdir()))
"""
FOLDER_SECONDS = 35  # No new round over the folder starts if it would end after this.


def main(model: str, data: str, count: str = "300") -> int:
    for package in ("compress", "flags", "pipelines"):  # As an installation does.
        compileall.compile_dir(Path(__file__).parents[1] / package, quiet=1)
    samples = select(with_splits(open_dataset(Path(data))), "val")[: int(count)]
    with tempfile.TemporaryDirectory() as scratch:
        folder, ids, out = Path(scratch, "pictures"), Path(scratch, "ids.txt"), f"--out={scratch}/out"
        folder.mkdir()
        for sample in samples:
            shutil.copyfile(sample.path, folder / sample.path.name)
        ids.write_text("".join(f"{sample.id}\n" for sample in samples))
        command = ("-m", "pipelines")
        short = {
            "--help": ((*command, "--help"), 0.3),
            "detect --help": ((*command, "detect", "--help"), 0.3),
            "detect, one picture": ((*command, "detect", model, samples[0].path, out), 1.0),
        }
        long = {
            "decode, resize, invoke": ("-c", BARE, model, folder, cores()),
            "detect, drawn copies": (*command, "detect", model, folder, out),
            "evaluate": (*command, "evaluate", model, f"--data={data}", f"--split={ids}"),
        }
        best = {name: min(timed(*arguments)[:2] for _ in range(3)) for name, (arguments, _) in short.items()}
        start = time.perf_counter()
        for turn in range(1, 4):  # They take turns, so that they share the machine's noise.
            for name, arguments in long.items():
                os.environ["XDG_CACHE_HOME"] = tempfile.mkdtemp(dir=scratch)  # Or evaluate would run no model.
                taken = timed(*arguments)[:2]
                best[name] = min(best.get(name, taken), taken)
            if (time.perf_counter() - start) * (turn + 1) / turn > FOLDER_SECONDS:
                break

    bare, *measured = long
    table, met = [["", "clock", "processor", "against bare", "target", ""]], []
    for name, (clock, processor) in best.items():
        line = [name, f"{clock:.2f} s", f"{processor:.2f} s", "", "", ""]
        if name in short:
            met.append(clock < short[name][1])
            line[4:] = f"{short[name][1]} s", "met" if met[-1] else "missed"
        elif name in measured:
            met.append((ratio := clock / best[bare][0]) <= 1.25)
            line[3:] = f"{ratio:.2f}×", "1.25×", "met" if met[-1] else "missed"
        table.append(line)
    print(f"{Path(model).name}, {len(samples)} pictures, {cores()} cores of {machine()}\n\n{as_text(table)}")
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]) if len(sys.argv) in (3, 4) else __doc__)
