"""Generated scenes, for a demonstration that needs no download."""

import colorsys
import io
from pathlib import Path

import numpy as np
from filelock import FileLock
from PIL import Image, ImageDraw

from compress.data.boxes import intersection
from compress.system.files import cache_folder, write

SIZE = (192, 128)
# Each class's hue, and its width over its height.
_CLASSES = {"car": (0.0, 1.9), "sign": (0.15, 1.0), "tree": (0.35, 0.65)}


def generated_scenes(folder: Path | None = None, train: int = 600, val: int = 200) -> Path:
    """Writes the scenes in VOC's layout, by default into the user's cache, unless they are there already."""
    folder = folder or cache_folder() / "scenes-1"
    lists = folder / "ImageSets" / "Main"
    with FileLock(cache_folder() / "scenes.lock"):
        if not (lists / "val.txt").exists():
            _write_scenes(folder, lists, train, val)
    return folder


def _write_scenes(folder: Path, lists: Path, train: int, val: int) -> None:
    rng, ids = np.random.default_rng(0), [f"{number:04d}" for number in range(train + val)]
    for name in ids:
        picture, objects = _scene(rng)
        picture.save(jpeg := io.BytesIO(), "JPEG", quality=90)
        write(folder / "JPEGImages" / f"{name}.jpg", jpeg.getvalue())
        write(folder / "Annotations" / f"{name}.xml", _annotation(name, objects))
    write(lists / "train.txt", "\n".join(ids[:train]) + "\n")
    write(lists / "val.txt", "\n".join(ids[train:]) + "\n")


def _scene(rng: np.random.Generator) -> tuple[Image.Image, list[tuple[str, np.ndarray]]]:
    clouds = rng.integers(70, 190, (4, 6, 1)) + rng.integers(-20, 20, (4, 6, 3))
    picture = Image.fromarray(clouds.astype(np.uint8)).resize(SIZE, Image.Resampling.BICUBIC)
    pen, objects = ImageDraw.Draw(picture), list[tuple[str, np.ndarray]]()
    for _ in range(4):
        pen.line((rng.random(4) * np.tile(SIZE, 2)).tolist(), _colour(rng.random(), 0.3, rng), int(rng.integers(1, 4)))
    for _ in range(rng.integers(0, 7)):
        name = str(rng.choice(list(_CLASSES)))
        hue, aspect = _CLASSES[name]
        size = rng.uniform(26, 56) * np.array([aspect**0.5, aspect**-0.5])
        corner = rng.random(2) * (SIZE - size)
        box = np.concatenate([corner, corner + size]).round()
        if not any(intersection(box, other) for _, other in objects):
            _draw(pen, name, box, _colour(hue + rng.uniform(-0.06, 0.06), 0.8, rng))
            objects.append((name, box))
    return picture, objects


def _draw(pen: ImageDraw.ImageDraw, name: str, box: np.ndarray, colour: tuple[int, ...]) -> None:
    def at(*shares: float) -> list[float]:
        return (box[:2] + np.reshape(shares, (-1, 2)) * (box[2:] - box[:2] - 1)).ravel().tolist()

    if name == "car":
        pen.polygon(at(0, 0.8, 0, 0.4, 0.2, 0.35, 0.3, 0, 0.7, 0, 0.8, 0.35, 1, 0.4, 1, 0.8), colour)
        pen.ellipse(at(0.12, 0.6, 0.33, 1), "black")
        pen.ellipse(at(0.67, 0.6, 0.88, 1), "black")
    elif name == "sign":
        pen.ellipse(at(0, 0, 1, 1), colour)
        pen.rectangle(at(0.2, 0.42, 0.8, 0.58), "white")
    else:
        pen.rectangle(at(0.4, 0.7, 0.6, 1), "saddlebrown")
        pen.polygon(at(0, 0.8, 0.5, 0, 1, 0.8), colour)


def _colour(hue: float, saturation: float, rng: np.random.Generator) -> tuple[int, ...]:
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(hue % 1, saturation, rng.uniform(0.55, 1)))


def _annotation(name: str, objects: list[tuple[str, np.ndarray]]) -> str:
    entry = "<object><name>{}</name><bndbox><xmin>{:g}</xmin><ymin>{:g}</ymin><xmax>{:g}</xmax><ymax>{:g}</ymax></bndbox></object>"  # noqa: E501
    entries = "\n".join(
        entry.format(kind, *(box + np.array([1, 1, 0, 0]))) for kind, box in objects
    )  # VOC counts from 1.
    size = "<size><width>{}</width><height>{}</height></size>".format(*SIZE)
    return f"<annotation><filename>{name}.jpg</filename>{size}\n{entries}\n</annotation>\n"
