import pytest

from compress.errors import InputError
from flags.parsing import as_flagfile, parse, presets
from flags.run import RunFlags
from pipelines.cli import COMMANDS


def flags(*arguments):
    return parse(RunFlags, arguments)[0]


@pytest.mark.parametrize("preset", presets())
def test_a_presets_flag_file_repeats_it(preset, tmp_path):
    given = flags(f"--preset={preset}", "--max_size=0.3MB", "--postprocess=false", "--classes=a b,c")
    (tmp_path / "flags.txt").write_text(as_flagfile(given, without=["preset"]))
    assert vars(flags("--flagfile", str(tmp_path / "flags.txt"))) == vars(given) | {"preset": None}


def test_later_flags_win():
    assert flags("--batch=2", "--preset=paper").batch == 20
    assert flags("--preset=paper", "--batch=2").batch == 2
    assert flags("--minutes=5", "--preset=paper").steps == (("train", (35000,)),)
    assert flags("--preset=paper", "--minutes=5").steps == ()


def test_a_flag_file_as_windows_saves_it(tmp_path):
    (tmp_path / "f.txt").write_bytes(b"\xef\xbb\xbf--preset=paper\r\n\r\n# mine\r\n  --bits=4 \r\n")
    given = flags(f"--flagfile={tmp_path / 'f.txt'}")
    assert (given.bits, given.loss) == (4, "paper")


def test_a_flag_file_that_includes_itself_is_refused(tmp_path):
    (path := tmp_path / "f.txt").write_text(f"--flagfile={path}")
    with pytest.raises(InputError, match="include itself"):
        flags(f"--flagfile={path}")


@pytest.mark.parametrize(("text", "size"), [("300KB", 300_000), ("1.1 mb", 1_100_000), ("4096", 4096), ("1KiB", 1024)])
def test_sizes(text, size):
    assert flags(f"--max_size={text}").max_size == (size,)


@pytest.mark.parametrize("command", COMMANDS)
def test_help_shows_the_commands_own_flags(squeezedet, command):
    shown = squeezedet(command, "--help").out
    assert "--json" in shown
    assert ("--bits" in shown) == (command == "run")
