import subprocess
import sys
import time

from compress.system.progress import Console, Silent, bar, doing, reporting, say


def test_a_log_hears_of_the_innermost_work_while_it_lasts_in_plain_lines(capsys):
    heard = ""

    def wait_for(text):
        nonlocal heard
        for _ in range(1000):
            if text in (heard := heard + capsys.readouterr().err):
                return
            time.sleep(0.01)
        raise AssertionError(f"{text} is not in {heard}")

    with reporting(Console(quiet_seconds=0.02)), doing("exporting"):
        with bar("scoring", total=7):
            wait_for("0/7")
        wait_for("exporting: 00:")
    assert "\r" not in heard and "\x1b" not in heard


def test_progress_is_heard_while_native_logs_are_hidden():
    script = """
import os
from compress.system.native_logs import native_logs_hidden
from compress.system.progress import say
with native_logs_hidden(), native_logs_hidden():
    os.write(2, b"chatter")
    say("loading")
say("loaded")
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stderr == "loading\nloaded\n"


def test_quick_work_leaves_no_line_in_a_log(capsys):
    with doing("reading"):
        assert list(bar("scoring", range(3))) == [0, 1, 2]
    assert capsys.readouterr().err == ""


def test_a_reporter_holds_for_its_block_only(capsys):
    with reporting(Silent()):
        say("unheard")
    say("heard")
    assert capsys.readouterr().err == "heard\n"
