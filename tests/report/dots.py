"""Pictures of coloured dots, and real .tflite files whose weights are set to find them, with no training."""

from dataclasses import replace
from xml.sax.saxutils import escape

import numpy as np
from PIL import Image

from compress.graph.model import Normalisation
from compress.lite.export import export
from compress.models.architectures import new_detector
from compress.system.files import write
from compress.tasks.convdet.task import ConvDet

CLASSES = ("<script>alert(1)</script>", "a|b *c* [d](e) $x^$ &amp; <img src=x>")
CELL, SIDE = 16, 64


def dot_finder(least=100, classes=CLASSES):
    """Scores 0.5 for a red or green dot as bright as `least`, and nothing for one that is 55 darker."""
    model = new_detector("squeezedet", ConvDet(classes, ((CELL, CELL),)), (SIDE, SIDE))
    first, *middle, head = model.layers
    kernels = {first.name: np.eye(3, 2)} | {layer.name: np.eye(2) for layer in middle}
    kernels |= {layer.name: np.eye(4, 2) for layer in middle[3::3]}  # The squeezes that read a whole fire module.
    kernels[head.name] = np.pad([[1, 0, 0.1], [0, 1, 0.1]], ((0, 2), (0, 4)))
    biases = {name: np.zeros(kernel.shape[1]) for name, kernel in kernels.items()}
    biases[head.name][2] = -0.1 * least
    model = model.with_weights({name: kernel[None, None] for name, kernel in kernels.items()}, biases)
    return export(replace(model, normalisation=Normalisation((0.0, 0.0, 0.0), 1.0)))


def write_dots(root, splits):
    """A VOC data set from {split: {id: dots}}. A dot is (column, class, brightness, the class on its label or None)."""
    for split, pictures in splits.items():
        write(root / "ImageSets" / "Main" / f"{split}.txt", "\n".join(pictures))
        for name, dots in pictures.items():
            pixels, objects = np.zeros((SIDE, SIDE, 3), np.uint8), ""
            for column, kind, brightness, label in dots:
                left = column * CELL
                pixels[14:16, left + 14 : left + 16, kind] = brightness  # Seen by one cell of the head alone.
                if label is not None:
                    box = f"<xmin>{left + 1}</xmin><ymin>1</ymin><xmax>{left + CELL}</xmax><ymax>{CELL}</ymax>"
                    objects += f"<object><name>{escape(CLASSES[label])}</name><bndbox>{box}</bndbox></object>"
            write(root / "Annotations" / f"{name}.xml", f"<annotation>{objects}</annotation>")
            (root / "JPEGImages").mkdir(exist_ok=True)
            Image.fromarray(pixels).save(root / "JPEGImages" / f"{name}.png")
    return root
