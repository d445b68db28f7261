"""Flags that `ship` and `app` both take."""

import re
from dataclasses import dataclass

from flags import values
from flags.detect import ThresholdFlags
from flags.hints import HintFlags
from flags.parsing import flag

_JAVA_WORDS = set(
    "abstract assert boolean break byte case catch char class const continue default do double else enum extends "  # noqa: SIM905
    "false final finally float for goto if implements import instanceof int interface long native new null package "
    "private protected public return short static strictfp super switch synchronized this throw throws transient "
    "true try void volatile while".split()
)


def package_name(text: str) -> str:
    parts = text.split(".")
    if not re.fullmatch(r"[A-Za-z]\w*(\.[A-Za-z]\w*)+", text, re.ASCII) or parts[0] in ("java", "kotlin"):
        raise ValueError("give a package of two or more parts, such as com.example.detector")
    if taken := _JAVA_WORDS.intersection(parts):
        raise ValueError(f"Android refuses Java's keyword {min(taken)} in a package. Give another")
    return text


@dataclass(frozen=True)
class AndroidFlags(ThresholdFlags, HintFlags):
    name: str | None = flag(None, str, "Which of a run folder's models to take, in place of its chosen one.")
    max_size: int | None = flag(
        None, values.byte_count, "Take the most accurate model whose download is at most this, such as 300KB."
    )
    runtime: str = flag(
        "litert",
        values.one_of("litert", "builtin"),
        "litert runs any detector. builtin is a small fraction of its size, and runs squeezedet's own int8 files.",
    )
