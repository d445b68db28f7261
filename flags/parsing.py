"""Turning a command line into a frozen dataclass, whose fields made with `flag` are the command's absl flags."""

import difflib
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import field, fields
from pathlib import Path
from typing import Any

from absl import flags as absl

from compress.errors import InputError
from compress.system.files import read_text

PRESETS = Path(__file__).parent / "presets"
_MAX_NESTING = 10


def flag(default: Any, convert: Callable[[str], Any], about: str, clears: str | None = None) -> Any:
    """A field that is a flag. `convert` reads its text, raising ValueError with what was expected.

    An empty value means None where the default is None. Giving this flag undoes an earlier `clears` flag.
    """
    return field(default=default, metadata={"convert": convert, "about": about, "clears": clears})


def presets() -> list[str]:
    return sorted(path.stem for path in PRESETS.glob("*.txt"))


def parse[Settings](kind: type[Settings], arguments: Sequence[str]) -> tuple[Settings, list[str]]:
    """The settings, and the arguments that are not flags."""
    defined, specs = absl.FlagValues(), {spec.name: spec for spec in fields(kind)}  # type: ignore[arg-type]
    for name, spec in specs.items():
        define = absl.DEFINE_boolean if spec.metadata["convert"] is bool else absl.DEFINE_string
        define(name, None, spec.metadata["about"], flag_values=defined, module_name=__name__)
    arguments = _expanded(arguments)
    try:
        rest = defined(["squeezedet", *arguments])[1:]
    except absl.UnrecognizedFlagError as error:
        near = difflib.get_close_matches(error.flagname, specs, 1)
        fix = f"Did you mean --{near[0]}?" if near else "--help lists this command's flags."
        raise InputError(f"--{error.flagname}: no such flag. {fix}") from None
    except absl.Error as error:
        raise InputError(f"{error}. --help shows what each flag takes.") from None

    values = {name: _converted(spec, defined[name].value) for name, spec in specs.items() if defined[name].present}
    place = {argument.lstrip("-").partition("=")[0]: i for i, argument in enumerate(arguments) if argument[:1] == "-"}
    for name, spec in specs.items():
        if place.get(name, -1) > place.get(spec.metadata["clears"], len(arguments)):
            values.pop(spec.metadata["clears"], None)
    return kind(**values), rest


def _converted(spec: Any, given: str | bool) -> Any:
    if isinstance(given, bool):
        return given
    if given == "" and not spec.default:
        return spec.default
    try:
        return spec.metadata["convert"](given)
    except ValueError as error:
        raise InputError(f"--{spec.name}={given}: {error}.") from None


def _expanded(arguments: Sequence[str], depth: int = 0) -> list[str]:
    """With each --preset and --flagfile replaced by its flags, in place, so that later flags win."""
    result, pending = [], iter(arguments)
    for argument in pending:
        name, equals, value = argument.partition("=")
        if name not in ("--preset", "--flagfile"):
            result.append(argument)
            continue
        value = value if equals else next(pending, "")
        if name == "--preset" and value not in presets():
            raise InputError(f"--preset={value}: no such preset. Name one of {', '.join(presets())}.")
        if depth == _MAX_NESTING:
            raise InputError(f"{value}: flag files nest more than {_MAX_NESTING} deep. Does it include itself?")
        path = PRESETS / f"{value}.txt" if name == "--preset" else Path(value).expanduser()
        lines = [line.strip() for line in read_text(path, 1_000_000).splitlines()]
        if name == "--preset":
            result.append(f"{name}={value}")  # Also a flag in its own right: it names the run folder.
        result += _expanded([line for line in lines if line and not line.startswith(("#", "//"))], depth + 1)
    return result


def as_text(value: Any) -> str:
    """A value as it is written on the command line."""
    if isinstance(value, bool):
        return str(value).lower()
    if type(value) is tuple:
        return ",".join(map(as_text, value))
    return "" if value is None else str(value)


def as_flagfile(settings: Any, without: Sequence[str] = ()) -> str:
    names = [spec.name for spec in fields(settings) if spec.name not in without]
    return "".join(f"--{name}={as_text(getattr(settings, name))}\n" for name in names)


def help_text(kind: type) -> str:
    lines = []
    for spec in fields(kind):
        lines.append(f"  --{spec.name}" + (f"={as_text(spec.default)}" if spec.default is not False else ""))
        lines += textwrap.wrap(spec.metadata["about"], 100, initial_indent=" " * 6, subsequent_indent=" " * 6)
    return "\n".join([*lines, "  --flagfile=FILE", "      A file of flags, one a line. Flags given after it win."])
