"""Generated pictures that are distinct, alike, or copies of each other."""

import numpy as np
from PIL import Image, ImageDraw

from compress.data.dataset import Dataset, Label, Sample
from compress.data.splits import with_splits


def view(seed, shift=0):
    """A landscape of its own for each seed, seen from `shift` pixels to the right."""
    colours = np.random.default_rng(seed).integers(0, 256, (6, 16, 3), np.uint8)
    return Image.fromarray(colours).resize((256, 96), Image.Resampling.BICUBIC).crop((shift, 0, shift + 128, 96))


def with_spots(ground, rng, count, size):
    picture = ground.copy()
    for x, y in rng.random((count, 2)) * (np.array(picture.size) - size):
        ImageDraw.Draw(picture).ellipse((x, y, x + size, y + size), "darkred")
    return picture


def sample(folder, name, picture, suffix=".jpg", **options):
    picture.save(path := folder / f"{name}{suffix}", **options)
    return Sample(name, path, (Label("thing", (1, 1, 9, 9)),))


def dataset(samples, **splits):
    ids = {name: tuple(each.id for each in members) for name, members in splits.items()}
    return with_splits(Dataset(samples[0].path.parent, "voc", "voc_ap", ("thing",), tuple(samples), ids))
