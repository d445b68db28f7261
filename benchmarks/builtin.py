"""Times the builtin Android runtime, compiled for this machine, against LiteRT.

    source .ci/android && python -m benchmarks.builtin MODEL.tflite...

The two take turns, so that they share the machine's noise. The status is 1 if builtin takes over 1.3 times as long.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from compress.lite.runner import LiteDetector, cores, inference_times_ms, load
from compress.system.files import write
from pipelines.android.kotlin import builtin_sources
from tests.android import jvm
from tests.android.samples import scene

TARGET, WARMING, TURNS, BURST = 1.3, 300, 20, 10


def main(paths: list[str]) -> int:
    ratios = []
    with TemporaryDirectory() as name:
        folder = Path(name)
        for path, text in builtin_sources().items():
            write(folder / path.format(kotlin="java"), text)
        class_path = jvm.compile_kotlin([folder / "java"], folder, ["Run"])
        with jvm.builtin_runtime(class_path, jvm.compile_native(folder / "cpp/squeezedet", folder / "native")) as run:
            for path in paths:
                for threads in sorted({1, min(cores(), 4)}):
                    ours, theirs = _medians(run, Path(path).read_bytes(), threads)
                    ratios.append(ours / theirs)
                    print(
                        f"{path}, {threads} threads: builtin {ours:.2f} ms, LiteRT {theirs:.2f} ms: {ratios[-1]:.2f}×"
                    )
    return int(max(ratios) > TARGET)


def _medians(run, file: bytes, threads: int) -> np.ndarray:
    detector, interpreter = LiteDetector(file), load(file, threads)
    pixels = detector.framing.pixels(scene())
    interpreter.set_tensor(interpreter.get_input_details()[0]["index"], pixels[None])
    for _ in range(WARMING):  # for the JVM's compiler
        run(file, pixels, threads)
    # In bursts, since LiteRT's idle threads spin for a while.
    turns = [
        [[run(file, pixels, threads)["ms"] for _ in range(BURST)], inference_times_ms([interpreter], BURST)[:, 0]]
        for _ in range(TURNS)
    ]
    return np.median(turns, (0, 2))


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]) if sys.argv[1:] else __doc__)
