"""`squeezedet detect`."""

import json
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

from PIL import Image

from compress.data.boxes import Detections
from compress.data.pictures import Size, read_picture
from compress.errors import InputError
from compress.lite.runner import LiteDetector, cores, latency_threads
from compress.media.drawing import as_jpeg, draw_boxes
from compress.media.video import Video, recording
from compress.reports.references import chosen_at
from compress.reports.rows import ModelFile, machine
from compress.system.names import ShownPaths, printable, shown
from compress.system.outputs import Outputs
from compress.system.progress import bar
from flags.detect import DetectFlags
from pipelines.arguments.hints import hints_of
from pipelines.arguments.sources import Source, camera_copy, sources_at
from pipelines.report.boxes_folder import BOXES, check_folder, open_folder, write_labels

FRAME_MS = 125  # what a camera at 8 frames a second allows
Entry = dict[str, Any]


def main(flags: DetectFlags, arguments: list[str]) -> int:
    if len(arguments) < (2 if flags.camera is None else 1):
        raise InputError("detect needs a model and something to look at. Give MODEL, then paths or --camera=0.")
    reference, paths = chosen_at(Path(arguments[0])), list(map(Path, arguments[1:]))
    model = reference.model(hints_of(flags))
    out = flags.out or (None if flags.json and not flags.labels else Path("detections"))
    outputs = open_folder(out) if out else None
    sources = sources_at(paths, outputs)
    if outputs:
        check_folder(outputs, sources, flags.labels)
    job = _Job(model, reference.threshold(flags.threshold), outputs, ShownPaths(paths))

    pictures = job.in_pictures([source for source in sources if not source.is_video], flags.labels)
    films: list[tuple[Path | int, Path | None]] = [(source.path, source.copy) for source in sources if source.is_video]
    if flags.camera is not None:
        films.append((flags.camera, camera_copy(outputs) if outputs else None))
    videos = [entry for source, copy in films if (entry := job.in_video(source, copy, flags.frames))]

    if pictures or videos:
        document = {"model": model.file, "threshold": job.threshold, "pictures": pictures, "videos": videos}
        document["unread"] = sorted(job.unread)
        if outputs:
            outputs.write(BOXES, json.dumps(document) + "\n")
        print(json.dumps(document) if flags.json else _as_text(document, out))
    if unread := sorted(job.unread):
        raise InputError(unread[0] + (f" {len(unread) - 1:,} more could not be read either." if unread[1:] else ""))
    return 0


@dataclass
class _Job:
    """A file that cannot be read is noted in `unread`, so that the others are still done."""

    model: ModelFile
    threshold: float
    outputs: Outputs | None
    show: ShownPaths
    unread: list[str] = field(default_factory=list)

    def in_pictures(self, stills: list[Source], labels: str | None) -> list[Entry]:
        if not stills:
            return []
        # A core for each picture is faster than all cores on each in turn.
        workers = min(cores(), len(stills))
        detector = self.model.detector(max(1, latency_threads() // workers))
        with ThreadPoolExecutor(workers) as pool:
            answers = pool.map(lambda source: self._in_picture(detector, source), stills)
            read = list(filter(None, bar("detecting", answers, len(stills))))
        if read and labels and self.outputs:
            write_labels(self.outputs, labels, read, detector.classes, self.model.file)
        return [
            self._about(self.show(source.path), size, source.copy) | {"detections": detector.listed(found)}
            for source, size, found in read
        ]

    def _in_picture(self, detector: LiteDetector, source: Source) -> tuple[Source, Size, Detections] | None:
        try:
            picture = read_picture(source.path)
        except InputError as error:
            self.unread.append(self.show.within(str(error), source.path))
            return None
        found = detector.find(picture, self.threshold)
        if self.outputs and source.copy:
            self.outputs.write(source.copy, as_jpeg(_drawn(detector, picture, found), max(picture.size)))
        return source, picture.size, found

    def in_video(self, source: Path | int, copy: Path | None, limit: int | None) -> Entry | None:
        detector = self.model.detector(latency_threads())
        try:
            video = Video(source)
        except InputError as error:
            self.unread.append(self.show.within(str(error), source) if isinstance(source, Path) else str(error))
            return None
        name, frames, times = self.show(source) if isinstance(source, Path) else video.name, [], []
        length = min(filter(None, (video.length, limit)), default=None)
        progress = bar(name, islice(video, limit), length, unit="frame")
        # Ctrl-C is how a camera is stopped, so what was seen until then is kept.
        ending = suppress(KeyboardInterrupt) if isinstance(source, int) else nullcontext()
        recorder = recording(self.outputs, copy, video) if self.outputs and copy else nullcontext()
        with recorder as record, progress, ending:
            for picture in progress:
                start = time.perf_counter()
                found = detector.find(picture, self.threshold)
                times.append((time.perf_counter() - start) * 1000)
                frames.append(detector.listed(found))
                progress.set_postfix_str(_pace(median(times[-16:])), refresh=False)
                if record:
                    record(_drawn(detector, picture, found))
        if not times:
            raise KeyboardInterrupt
        pace = {"frame_ms": round(median(times), 2), "fps": round(1000 / median(times), 1), "allowed_ms": FRAME_MS}
        return self._about(name, video.size, copy) | pace | {"machine": machine(), "frames": frames}

    def _about(self, name: str, size: Size, copy: Path | None) -> Entry:
        drawn = printable(shown(self.outputs.folder) / copy) if self.outputs and copy else None
        return {"file": name, "width": size[0], "height": size[1], "drawn": drawn}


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
    return "\n".join(
        [*lines, f"Boxes that score at least {document['threshold']:g} are drawn and listed in {printable(out or '')}."]
    )
