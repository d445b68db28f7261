"""`squeezedet detect`."""

import json
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

from PIL import Image

from compress.data.boxes import Detections
from compress.data.pictures import read_picture
from compress.errors import InputError
from compress.lite.runner import LiteDetector, cores, latency_threads
from compress.media.drawing import as_jpeg, draw_boxes
from compress.media.video import Video, recording
from compress.reports.rows import machine
from compress.system.files import write
from compress.system.progress import bar
from flags.detect import DetectFlags
from pipelines.arguments.references import chosen_at
from pipelines.arguments.sources import Source, camera_copy, sources_at

FRAME_MS = 125  # what a camera at 8 frames a second allows
Entry = dict[str, Any]


def main(flags: DetectFlags, arguments: list[str]) -> int:
    if len(arguments) < (2 if flags.camera is None else 1):
        raise InputError("detect needs a model and something to look at. Give MODEL, then paths or --camera=0.")
    given = chosen_at(Path(arguments[0]))
    file, name, threshold = given.read(), str(given.path), given.threshold(flags.threshold)
    out = flags.out or (None if flags.json else Path("detections"))
    sources = sources_at(list(map(Path, arguments[1:])), out)
    stills = [source for source in sources if not source.is_video]
    # A core for each picture is faster than all cores on each in turn, but frames come one at a time.
    workers = max(1, min(cores(), len(stills)))
    pictures: list[Entry | InputError] = []
    if stills:
        detector = LiteDetector(file, name, max(1, latency_threads() // workers))
        with ThreadPoolExecutor(workers) as pool:
            answers = pool.map(lambda source: _in_picture(detector, source, threshold), stills)
            pictures += bar("detecting", answers, len(stills))
    films: list[tuple[Path | int, Path | None]] = [(source.path, source.copy) for source in sources if source.is_video]
    if flags.camera is not None:
        films.append((flags.camera, out and camera_copy(out)))
    videos = [_in_video(file, name, source, copy, threshold, flags.frames) for source, copy in films]

    unread = [str(entry) for entry in (*pictures, *videos) if isinstance(entry, InputError)]
    if len(unread) < len(pictures) + len(videos):
        document = {
            "model": name,
            "threshold": threshold,
            "pictures": [entry for entry in pictures if isinstance(entry, dict)],
            "videos": [entry for entry in videos if isinstance(entry, dict)],
            "unread": unread,
        }
        if out:
            write(out / "boxes.json", json.dumps(document) + "\n")
        print(json.dumps(document) if flags.json else _as_text(document, out))
    if unread:
        raise InputError(unread[0] + (f" {len(unread) - 1:,} more could not be read either." if unread[1:] else ""))
    return 0


def _in_picture(detector: LiteDetector, source: Source, threshold: float) -> Entry | InputError:
    """A picture that cannot be read gives its error back, so that the others are still done."""
    try:
        picture = read_picture(source.path)
    except InputError as error:
        return error
    found = detector.find(picture, threshold)
    if source.copy:
        write(source.copy, as_jpeg(_drawn(detector, picture, found), max(picture.size)))
    return _about(str(source.path), picture.size, source.copy) | {"detections": _listed(detector, found)}


def _in_video(
    file: bytes, name: str, source: Path | int, copy: Path | None, threshold: float, limit: int | None
) -> Entry | InputError:
    detector = LiteDetector(file, name, latency_threads())
    try:
        video = Video(source)
    except InputError as error:
        return error
    frames, times = [], []
    length = min(filter(None, (video.length, limit)), default=None)
    progress = bar(video.name, islice(video, limit), length, unit="frame")
    # Ctrl-C is how a camera is stopped, so what was seen until then is kept.
    ending = suppress(KeyboardInterrupt) if isinstance(source, int) else nullcontext()
    with recording(copy, video) if copy else nullcontext() as record, progress, ending:
        for picture in progress:
            start = time.perf_counter()
            found = detector.find(picture, threshold)
            times.append((time.perf_counter() - start) * 1000)
            frames.append(_listed(detector, found))
            progress.set_postfix_str(_pace(median(times[-16:])), refresh=False)
            if record:
                record(_drawn(detector, picture, found))
    if not times:
        raise KeyboardInterrupt
    pace = {"frame_ms": round(median(times), 2), "fps": round(1000 / median(times), 1), "allowed_ms": FRAME_MS}
    return _about(video.name, video.size, copy) | pace | {"machine": machine(), "frames": frames}


def _about(name: str, size: tuple[int, int], copy: Path | None) -> Entry:
    return {"file": name, "width": size[0], "height": size[1], "drawn": copy and str(copy)}


def _listed(detector: LiteDetector, found: Detections) -> list[Entry]:
    return [
        {"label": detector.classes[label], "score": round(score, 5), "box": [round(edge, 2) for edge in box]}
        for box, label, score in zip(found.boxes.tolist(), found.labels, found.scores.tolist(), strict=True)
    ]


def _drawn(detector: LiteDetector, picture: Image.Image, found: Detections) -> Image.Image:
    captions = [
        f"{detector.classes[label]} {score:.2f}" for label, score in zip(found.labels, found.scores, strict=True)
    ]
    return draw_boxes(picture, found.boxes, captions, found.labels.tolist())


def _pace(frame_ms: float) -> str:
    verdict = "within" if frame_ms <= FRAME_MS else "over"
    return f"{1000 / frame_ms:.1f} fps, {frame_ms:.1f} ms a frame: {verdict} the {FRAME_MS} ms of an 8 fps camera"


def _as_text(document: Entry, out: Path | None) -> str:
    lines = []
    for entry in document["pictures"]:
        counts = Counter(each["label"] for each in entry["detections"]).most_common()
        lines.append(f"{entry['file']}: {', '.join(f'{count} {label}' for label, count in counts) or 'nothing'}")
    for entry in document["videos"]:
        lines.append(f"{entry['file']}: {len(entry['frames']):,} frames, {_pace(entry['frame_ms'])}")
        lines.append(f"  That is resizing and inference on {entry['machine']}, not on a phone.")
    return "\n".join([*lines, f"Boxes that score at least {document['threshold']:g} are drawn and listed in {out}."])
