"""Flags of `squeezedet robustness`."""

from dataclasses import dataclass
from pathlib import Path

from flags import values
from flags.evaluate import ScoringFlags
from flags.parsing import flag

_KINDS = ("brightness", "blur", "contrast", "colour", "resolution")


def _kinds(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(values.one_of(*_KINDS)(part.strip()) for part in text.split(",")))


def _strengths(text: str) -> tuple[int, ...]:
    return tuple(sorted({int(values.whole(1, 5)(part)) for part in text.split(",")}))


@dataclass(frozen=True)
class RobustnessFlags(ScoringFlags):
    kinds: tuple[str, ...] = flag(_KINDS, _kinds, "The changes to try.")
    strengths: tuple[int, ...] = flag((1, 2, 3, 4, 5), _strengths, "Which of each change's five, from 1, the mildest.")
    max_images: int | None = flag(None, values.whole(1), "Score only this many pictures of the split, a seeded draw.")
    out: Path | None = flag(None, values.path, "A folder for the page, the curves, and the table in Markdown and JSON.")
    pictures: bool = flag(True, bool, "Show sample pictures on the page. Turn it off for data that may not be shared.")
