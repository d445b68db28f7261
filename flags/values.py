"""Readers of flag values. Each raises ValueError with what it expected."""

import math
import re
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple


class Size(NamedTuple):
    width: int
    height: int

    def __str__(self) -> str:
        return f"{self.width}x{self.height}"


class Steps(NamedTuple):
    stage: str
    rounds: tuple[int, ...]

    def __str__(self) -> str:
        return f"{self.stage}:{'+'.join(map(str, self.rounds))}"


def path(text: str) -> Path:
    return Path(text).expanduser()


def truth(text: str) -> bool:
    return one_of("true", "false")(text) == "true"


def names(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name.strip() for name in text.split(",") if name.strip()))


def one_of(*choices: str) -> Callable[[str], str]:
    def read(text: str) -> str:
        if text.lower() not in choices:
            raise ValueError(f"give one of {', '.join(choices)}")
        return text.lower()

    return read


def number(low: float = 0, high: float = math.inf, kind: type = float) -> Callable[[str], float]:
    def read(text: str) -> float:
        try:
            value = kind(text)
        except ValueError:
            value = math.nan
        if not (low <= value <= high and math.isfinite(value)):
            span = f"of at least {low:g}" if high == math.inf else f"from {low:g} to {high:g}"
            raise ValueError(f"give a {'whole ' if kind is int else ''}number {span}")
        return value

    return read


def whole(low: int = 0, high: float = math.inf) -> Callable[[str], float]:
    return number(low, high, int)


def size(text: str) -> Size:
    match = re.fullmatch(r"(\d+)[xX×](\d+)", text.strip())
    if not match or not all(0 < int(side) <= 8192 for side in match.groups()):
        raise ValueError("give width x height in pixels, each at most 8192, such as 640x480")
    return Size(*map(int, match.groups()))


def sizes(text: str) -> tuple[Size, ...]:
    return tuple(map(size, text.split(",")))


def steps(text: str) -> tuple[Steps, ...]:
    matches = [re.fullmatch(r"(\w+):(\d+|(?:(?<=train:)|(?<=slim:))\d+(\+[1-9]\d*)+)", part) for part in names(text)]
    if not all(matches):
        raise ValueError(
            "give stage:count pairs, such as train:8000,quantize:500, or rounds of train or slim, such as slim:900+2000"
        )
    return tuple(Steps(match[1], tuple(map(int, match[2].split("+")))) for match in matches if match)


def _quantity(text: str, units: dict[str, float], example: str) -> float:
    match = re.fullmatch(r"(\d+\.?\d*|\.\d+) ?([a-z]*)", text.strip().lower())
    if not match or match[2] not in units or not float(match[1]):
        raise ValueError(f"give a positive amount with its unit, such as {example}")
    return float(match[1]) * units[match[2]]


def byte_count(text: str) -> int:
    units = {"": 1, "b": 1, "k": 1e3, "kb": 1e3, "m": 1e6, "mb": 1e6, "kib": 2**10, "mib": 2**20}
    return round(_quantity(text, units, "300KB or 1.2MB"))


def byte_counts(text: str) -> tuple[int, ...]:
    if re.search(r"(^|,) *\d+,\d{3}(?!\d)|(^|,) *\d+,.*[a-zA-Z]", text):
        raise ValueError("give each size its unit and no commas within it, such as 1.2MB or 100KB,200KB")
    return tuple(map(byte_count, text.split(",")))


def milliseconds(text: str) -> float:
    return _quantity(text, {"": 1, "ms": 1, "s": 1000}, "20ms")
