"""Boxes drawn on pictures."""

import colorsys
import io
from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

_GOLDEN = 0.618034  # Steps of this much round the hue circle keep any number of neighbours apart.


def draw_boxes(picture: Image.Image, boxes: np.ndarray, captions: Sequence[str], kinds: Sequence[int]) -> Image.Image:
    """A copy with boxes [n, 4] in its pixels, the first on top. Each kind has its colour; negative ones are grey."""
    drawn = picture.convert("RGB")
    pen, scale = ImageDraw.Draw(drawn), (picture.width * picture.height) ** 0.5
    font, line = ImageFont.load_default(max(10, round(scale / 40))), max(1, round(scale / 250))
    corners = np.sort(np.clip(np.reshape(boxes, (-1, 2, 2)), 0, np.subtract(picture.size, 1)), 1).reshape(-1, 4)
    entries = list(zip(corners.tolist(), captions, map(_colour, kinds), strict=True))[::-1]
    for box, _, colour in entries:
        pen.rectangle(box, outline=colour, width=line)
    for (left, top, _, _), caption, colour in entries:
        if caption := " ".join(caption.split()):
            width, height = font.getlength(caption) + 2 * line, font.getbbox("Ag")[3] + line
            left, top = max(0, min(left, picture.width - width)), top - height if top >= height else top
            pen.rectangle((left, top, left + width, top + height), colour)
            pen.text((left + line, top), caption, "black", font)
    return drawn


def as_jpeg(picture: Image.Image, longest: int) -> bytes:
    """The picture as a JPEG file, scaled down if a side is over `longest`."""
    small, file = picture.convert("RGB"), io.BytesIO()
    small.thumbnail((longest, longest))
    small.save(file, "JPEG", quality=85)
    return file.getvalue()


def _colour(kind: int) -> tuple[int, ...]:
    """Light enough for black text."""
    parts = colorsys.hsv_to_rgb((0.14 + kind * _GOLDEN) % 1, 0.65, 1) if kind >= 0 else (0.75,) * 3
    return tuple(round(255 * part) for part in parts)
