"""Which pictures a .tflite file was trained on. The file cannot spare the bytes, so they are kept beside it.

The folder that it was written to has them, and so has the user's cache, under a hash of its weights. A file that
is copied on the same machine is therefore still known.
"""

import hashlib
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from operator import or_
from pathlib import Path

from compress.data.dataset import Dataset
from compress.data.partition import to_score
from compress.data.seen import Seen
from compress.data.splits import read_ids, select
from compress.errors import InputError
from compress.lite.inspection import kernels_of
from compress.lite.metadata import digest_of
from compress.reports.detections import Pictures
from compress.reports.document import read_report
from compress.reports.rows import ModelFile, data_name
from compress.system.files import cache_folder, write

RUN_RECORD = "splits/seen.bin"
_RUN_IDS = "splits/train.txt"  # all that a run folder of 0.4.0 has


def remember(file: bytes, seen: Seen) -> None:
    """Notes in the user's cache that the file was trained on these. A cache that cannot be written is passed over."""
    with suppress(OSError):
        known = _remembered(file)
        if (seen := seen | known) != known:
            folder, stored = cache_folder() / "seen", seen.to_bytes()
            name = f"{hashlib.sha1(stored).hexdigest()}.bin"  # A run's files all share one record.
            write(folder / name, stored)
            write(folder / f"{_weights_hash(file)}.txt", name)


def seen_by(file: bytes, path: Path | None = None, data: Dataset | None = None) -> Seen:
    """All that is known of the file, which lies at `path`. A record of ids alone needs the `data` that has them."""
    seen = _remembered(file)
    if path is None or (path := path.resolve()).parent.name not in ("models", "weights"):
        return seen
    folder = path.parents[1]
    if records := [each for each in (folder / RUN_RECORD, folder / record_name(file)) if each.is_file()]:
        return reduce(or_, map(_read, records), seen)
    if data and (folder / _RUN_IDS).is_file() and (folder / "stages").is_dir():
        return seen | _by_ids(folder, data)
    return seen


def record_name(file: bytes) -> str:
    """Where a folder that gathers models from anywhere keeps this one's."""
    return f"splits/seen-{_weights_hash(file)[:12]}.bin"


def seen_by_any(models: Sequence[ModelFile], data: Dataset) -> Seen:
    return reduce(or_, (seen_by(model.content, model.path, data) for model in models), Seen())


def unseen_pictures(models: Sequence[ModelFile], data: Dataset, split: str) -> Pictures:
    """What all these models can fairly be scored on, with notes of how many pictures were left out."""
    samples, notes = to_score(data, split, seen_by_any(models, data))
    return Pictures(data, split, samples, left_out=len(select(data, split)) - len(samples), notes=notes)


def _weights_hash(file: bytes) -> str:
    """It stays the same when only the labels, threshold or post-processing change."""
    digest = hashlib.sha1()
    for kernel in (kernels := kernels_of(file)):
        digest.update(kernel.tobytes())
    return digest.hexdigest() if kernels else digest_of(file)


def _remembered(file: bytes) -> Seen:
    with suppress(OSError, ValueError):
        folder = cache_folder() / "seen"
        return Seen.from_bytes((folder / (folder / f"{_weights_hash(file)}.txt").read_text()).read_bytes())
    return Seen()


def _read(record: Path) -> Seen:
    try:
        return Seen.from_bytes(record.read_bytes())
    except ValueError as error:
        raise InputError(f"{record}: {error}. Copy it again, or delete it to score without it.") from None


def _by_ids(run: Path, data: Dataset) -> Seen:
    """Other sets use the same ids, so this must be the run's own: by its name, or by having every one of them."""
    ids = set(read_ids(run / _RUN_IDS))
    trained = [sample for sample in data.samples if sample.id in ids]
    with suppress(InputError):
        if (read_report(run).get("data") or {}).get("name") == data_name(data):
            return Seen.of(trained)
    return Seen.of(trained) if len(trained) == len(ids) else Seen()
