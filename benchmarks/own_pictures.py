"""Our default detector beside Ultralytics' smallest, trained on the same pictures for the same minutes.

    python -m benchmarks.own_pictures DATA COCO_WEIGHTS.pt OUT MINUTES MAX_SIZE

The peer's input is a square of our input's longer side. OUT keeps its environment and both runs, so the same command
resumes. It ends with `squeezedet compare` on the two files.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import yaml

import compress
from benchmarks.peers.environments import in_own_environment
from compress.data.boxes import Detections
from compress.data.dataset import IGNORED, Sample
from compress.data.pictures import read_picture
from compress.data.splits import read_ids
from compress.media.label_files import as_yolo
from compress.reports.document import read_report
from compress.reports.tables import named
from compress.system.files import write
from pipelines.cli import main as squeezedet


def lay_out(samples: Sequence[Sample], classes: Sequence[str], folder: Path) -> None:
    """In YOLO's format."""
    (folder / "images").mkdir(parents=True, exist_ok=True)
    for number, sample in enumerate(samples):
        (boxes, labels), picture = sample.objects(classes), read_picture(sample.path)
        objects = Detections(boxes[labels != IGNORED], labels[labels != IGNORED], np.ones(0))
        picture.save(folder / "images" / f"{number}.jpg", quality=95)
        write(folder / "labels" / f"{number}.txt", as_yolo(objects, picture.size))


def main(folder: str, weights: str, out: str, minutes: str, max_size: str) -> None:
    data, here = compress.load_data(folder), Path(out, f"{Path(folder).name}-{minutes}").resolve()
    ours, theirs = here / "ours", here / "ultralytics.tflite"
    if squeezedet(["run", f"--data={folder}", f"--out={ours}", f"--minutes={minutes}", f"--max_size={max_size}"]) > 1:
        sys.exit(2)
    report, samples = read_report(ours), {sample.id: sample for sample in data.samples}
    if not theirs.exists():
        for split in ("train", "tune"):
            lay_out([samples[id_] for id_ in read_ids(ours / "splits" / f"{split}.txt")], data.classes, here / split)
        about = {"path": str(here), "train": "train/images", "val": "tune/images", "names": list(data.classes)}
        write(here / "data.yaml", yaml.safe_dump(about))
        size = max(report["model"]["input_size"])
        in_own_environment(Path(out), "ultralytics_nano", weights, here / "data.yaml", minutes, size, theirs)
    files = (theirs, ours / named(report["models"], report["chosen"])["file"])
    scored = ours / "splits" / "scored.txt"
    squeezedet(["compare", *map(str, files), f"--data={folder}", f"--split={scored}", f"--out={here / 'report'}"])


if __name__ == "__main__":
    main(*sys.argv[1:]) if len(sys.argv) == 6 else sys.exit(__doc__)
