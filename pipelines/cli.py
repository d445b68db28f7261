"""The `squeezedet` command. It imports only what the command at hand needs, so that help and errors come at once."""

import errno
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from compress.errors import InputError
from flags.parsing import help_text, parse

# Command NAME has its flags in flags/NAME.py, as NameFlags, and its work in pipelines/commands/NAME.py.
COMMANDS = {
    "run": ("[--data=DIR]", "Train, compress, export and report. With no flags, a demonstration."),
    "evaluate": ("MODEL --data=DIR", "Average precision of a .tflite, of float weights, or of KITTI result files."),
    "compare": ("PATH...", "Size, latency and, with --data, accuracy of .tflite files and run folders."),
    "detect": ("MODEL PATH...", "Boxes on pictures or video: drawn copies, and JSON."),
    "app": ("PATH --out=DIR", "Write an Android Studio project: a camera app for a model."),
    "ship": ("PATH --app=DIR", "Check a model and put it into an Android project."),
    "benchmark": ("MODEL...", "Latency and memory, here or on a phone."),
    "robustness": ("MODEL... --data=DIR", "Accuracy under brightness, blur, contrast, colour and resolution changes."),
    "inspect": ("--data=DIR", "What is in a data set, and what is wrong with it."),
}
_HELP = {"-h", "--help"}


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A file's name need not be UTF-8.
    try:
        status = _dispatch(sys.argv[1:] if arguments is None else arguments)
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # The reader, such as `head`, has all that it wants.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141
    except InputError as error:
        return _fail(str(error), 2)
    except OSError as error:
        fix = "Free some space" if error.errno in (errno.ENOSPC, errno.EDQUOT) else "Check the path and its permissions"
        return _fail(f"{error.filename or 'output'}: {error.strerror or error}. {fix}, and run the command again.", 2)
    except KeyboardInterrupt:
        return _fail("interrupted. A run resumes with the same command.", 130)


def _dispatch(arguments: Sequence[str]) -> int:
    if not arguments or arguments[0] in _HELP:
        rows = "\n".join(f"  {name:<12}{summary}" for name, (_, summary) in COMMANDS.items())
        print(f"usage: squeezedet COMMAND [FLAG...]\n\n{rows}\n\nsqueezedet COMMAND --help shows a command's flags.")
        return 0
    name, *rest = arguments
    if name not in COMMANDS:
        raise InputError(f"{name}: no such command. Name one of {', '.join(COMMANDS)}.")
    kind = getattr(import_module(f"flags.{name}"), f"{name.capitalize()}Flags")
    if _HELP.intersection(rest):
        print("usage: squeezedet {} {} [FLAG...]\n\n{}\n\n{}".format(name, *COMMANDS[name], help_text(kind)))
        return 0
    flags, others = parse(kind, rest)
    if name == "run" and flags.data is None:  # The demonstration's own defaults, under whatever else was given.
        own_aim = flags.stages or flags.weights or flags.max_latency or flags.max_drop is not None or flags.speedup > 1
        flags, others = parse(kind, ["--preset=demo", *(["--max_size="] if own_aim else []), *rest])
    return import_module(f"pipelines.commands.{name}").main(flags, others)


def _fail(message: str, status: int) -> int:
    print("squeezedet:", " ".join(message.splitlines()), file=sys.stderr)
    return status
