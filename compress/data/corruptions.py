"""Ways in which a picture goes bad. Training draws on them, and robustness is measured under them."""

from PIL import Image, ImageEnhance, ImageFilter


def brightness(picture: Image.Image, factor: float) -> Image.Image:
    return ImageEnhance.Brightness(picture).enhance(factor)


def contrast(picture: Image.Image, factor: float) -> Image.Image:
    return ImageEnhance.Contrast(picture).enhance(factor)


def colour(picture: Image.Image, factor: float) -> Image.Image:
    """Saturation times `factor`: 0 is grey."""
    return ImageEnhance.Color(picture).enhance(factor)


def blur(picture: Image.Image, sigma: float) -> Image.Image:
    """Gaussian, with `sigma` in pixels."""
    return picture.filter(ImageFilter.GaussianBlur(sigma))


def resolution(picture: Image.Image, share: float) -> Image.Image:
    """As if taken with `share` of the pixels along each side."""
    small = (max(1, round(picture.width * share)), max(1, round(picture.height * share)))
    return picture.resize(small, Image.Resampling.BOX).resize(picture.size, Image.Resampling.BILINEAR)
