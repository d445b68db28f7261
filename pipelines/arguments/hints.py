"""What the flags say of the models' inputs and classes."""

from pathlib import Path

import msgspec

from compress.errors import InputError
from compress.lite.interface import Hints
from compress.system.files import read_text
from flags.hints import HintFlags

_MAX_BYTES = 1_000_000
_LISTS, _YAML = (".txt", ".names"), (".yaml", ".yml")


class _Names(msgspec.Struct):
    names: dict[int, str] | list[str]


def hints_of(flags: HintFlags, renames: tuple[tuple[str, str], ...] = ()) -> Hints:
    return Hints(flags.input_range, _class_names(flags.class_names) if flags.class_names else (), renames)


def _class_names(given: str) -> tuple[str, ...]:
    path = Path(given).expanduser()
    if path.suffix.lower() in _YAML:
        return _yaml_names(path)
    if path.suffix.lower() in _LISTS:
        names = [line for line in read_text(path, _MAX_BYTES).splitlines() if line.strip() and line[0] != "#"]
    else:
        names = given.split(",")
    return tuple(name.strip() for name in names)


def _yaml_names(path: Path) -> tuple[str, ...]:
    import yaml

    try:
        text = yaml.load(read_text(path, _MAX_BYTES), yaml.BaseLoader)  # All text, so that `no` stays a name.
        names = msgspec.convert(text, _Names, str_keys=True).names
        return tuple(names[i] for i in range(len(names)))
    except yaml.YAMLError, ValueError, KeyError, RecursionError:
        raise InputError(f"{path}: no `names` in it, as a list or numbered from 0. Give the model's own.") from None
