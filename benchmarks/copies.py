"""How the time to find copies grows with the number of pictures: 7,500, and ten times that.

python -m benchmarks.copies
"""

import os
import sys
import tempfile
import time
from pathlib import Path

from compress.data.copies import all_links, groups
from compress.data.dataset import Sample
from compress.data.fingerprints import fingerprints
from tests.data.views import sample, view

PICTURES, SIZE = 7500, (500, 375)  # as in VOC
MOST_RATIO = 12
_COPY_EVERY = 10


def write_set(folder: Path, count: int) -> list[Sample]:
    """Distinct pictures, but for every tenth: a smaller, coarser copy of the fifth before it."""
    samples = []
    for i in range(count):
        if i % _COPY_EVERY == _COPY_EVERY - 1:
            samples.append(sample(folder, f"{i:06d}", view(i - 5).resize((SIZE[0] // 2, SIZE[1] // 2)), quality=40))
        else:
            samples.append(sample(folder, f"{i:06d}", view(i).resize(SIZE)))
    return samples


def measure(samples: list[Sample]) -> tuple[float, int]:
    """The CPU time from the files to the groups, and the number of copies found."""
    start = time.process_time()
    count = groups(len(samples), all_links(samples, fingerprints(samples))).max() + 1
    return time.process_time() - start, len(samples) - count


def main() -> int:
    with tempfile.TemporaryDirectory() as folder:
        samples, firsts = write_set(Path(folder), 10 * PICTURES), []
        time.sleep(2)  # Files that have only just changed are not cached.
        os.environ["XDG_CACHE_HOME"] = f"{folder}/warm-up"
        measure(samples[:100])
        print("pictures    first    again  copies made  found")
        for count in (PICTURES, 10 * PICTURES):
            os.environ["XDG_CACHE_HOME"] = f"{folder}/cache-{count}"
            (first, found), (again, _) = measure(samples[:count]), measure(samples[:count])
            firsts.append(first)
            print(f"{count:>8,} {first:6.1f} s {again:6.1f} s {count // _COPY_EVERY:>12,} {found:>6,}", flush=True)
    print(f"ratio {firsts[1] / firsts[0]:.1f}")
    return int(firsts[1] > MOST_RATIO * firsts[0])


if __name__ == "__main__":
    sys.exit(main())
