"""How the time to read a data set grows with its size: KITTI's number of pictures, and ten times that.

python -m benchmarks.reading [FORMAT...]
"""

import json
import os
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

from compress.data.formats import open_dataset
from compress.data.splits import select, with_splits
from tests.data.layouts import NAMES, Shot, coco_text, kitti_text, picture, put, voc_text, yolo_text

PICTURES, OBJECTS, SIZE = 7481, 7, (1242, 375)  # as in KITTI
MOST_RATIO = 12
_DIFFERENT = 100  # The other files are hard links to these, so that the set takes little time and disk to make.
_WRITERS = {"kitti": (".txt", kitti_text), "voc": (".xml", voc_text), "yolo": (".txt", yolo_text), "coco": None}


def write_set(root: Path, kind: str, count: int) -> None:
    corners = np.random.default_rng(0).integers(0, 300, (_DIFFERENT, OBJECTS, 2)).tolist()
    objects = [tuple((NAMES[x % 3], (x, y, x + 90, y + 60)) for x, y in each) for each in corners]
    shots = [Shot(f"{i:06d}", "", SIZE, objects[i % _DIFFERENT]) for i in range(count)]
    files = [("images", ".jpg", lambda path, _: picture(path, SIZE))]
    if writer := _WRITERS[kind]:
        files.append(("labels", writer[0], lambda path, shot: put(path, writer[1](shot))))
    else:
        put(root / "result.json", coco_text(shots))
    put(root / "data.yaml", f"names: {json.dumps(NAMES)}")
    for folder, suffix, write in files:
        for i, shot in enumerate(shots):
            if i < _DIFFERENT:
                write(root / folder / f"{shot.name}{suffix}", shot)
            else:
                os.link(f"{root}/{folder}/{i % _DIFFERENT:06d}{suffix}", f"{root}/{folder}/{shot.name}{suffix}")


def seconds(kind: str, count: int, rounds: int) -> float:
    """The median CPU time from the folder to a chosen split."""
    times = []
    with tempfile.TemporaryDirectory() as folder:
        write_set(Path(folder), kind, count)
        for _ in range(rounds):
            start = time.process_time()
            data = with_splits(open_dataset(Path(folder)))
            select(data, "train")
            times.append(time.process_time() - start)
            assert (data.format, len(data.samples)) == (kind, count)
            del data
    return median(times)


def main(kinds: list[str]) -> int:
    print(f"format {PICTURES:>8,} {10 * PICTURES:>8,}  ratio")
    ratios = []
    for kind in kinds or _WRITERS:
        small, large = seconds(kind, PICTURES, rounds=3), seconds(kind, 10 * PICTURES, rounds=1)
        ratios.append(large / small)
        print(f"{kind:<6} {small:6.2f} s {large:6.2f} s  {ratios[-1]:5.1f}", flush=True)
    return int(max(ratios) > MOST_RATIO)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
