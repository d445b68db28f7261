"""The files in `sources`, filled in. Whatever a user names reaches Kotlin through `string`, and so stays text."""

import re
from functools import cache
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np

_SOURCES = files("pipelines.android") / "sources"
_IMPORT = re.compile(r"^import .*\n", re.MULTILINE)


def names_in(folder: str) -> list[str]:
    return sorted(entry.name for entry in (_SOURCES / folder).iterdir())


def verbatim(name: str) -> str:
    return (_SOURCES / name).read_text(encoding="utf-8")


def render(name: str, **shown: Any) -> str:
    return _environment().get_template(name).render(shown)


def kotlin_file(name: str, **shown: Any) -> str:
    """With no package line, and with the imports of all the parts that it includes gathered at the top."""
    text = render(name, **shown)
    return "".join(sorted(set(_IMPORT.findall(text)))) + _IMPORT.sub("", text)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(verbatim),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters |= {"string": string, "floats": floats}
    return environment


def string(text: str) -> str:
    """A Kotlin literal that holds exactly `text`."""

    def escaped(character: str) -> str:
        if character.isprintable():
            return "\\" + character if character in '\\"$' else character
        return "\\u" + character.encode("utf-16-be", "surrogatepass").hex(" ", 2).replace(" ", "\\u")

    return '"{}"'.format("".join(map(escaped, text)))


def floats(values: np.ndarray | float, count: int | None = None) -> str:
    """Kotlin literals of these float32 values, or of `count` of them if one stands for all."""
    flat = np.ravel(values).astype(np.float32)
    return ", ".join(f"{str(value).removesuffix('.0')}f" for value in np.broadcast_to(flat, count or flat.shape))
