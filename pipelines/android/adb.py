"""A phone, through adb."""

import os
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from compress.errors import InputError

_TIMEOUT_SECONDS = 600  # benchmark_model stops itself after 150 s of warm-up and 150 s of timing.
_NOT_READY = {
    "unauthorized": "is unauthorised. Unlock it, and allow USB debugging from this computer",
    "offline": "is offline. Plug it in again, or run `adb reconnect`",
    "no": "cannot be opened: no permissions. Add a udev rule for it, and plug it in again",
}


@dataclass(frozen=True)
class Phone:
    serial: str

    def shell(self, *words: str) -> str:
        """All that a command prints. adb hands one line to the phone's shell, so each word is quoted."""
        return _adb("-s", self.serial, "shell", shlex.join(words)).stdout

    def push(self, local: Path, remote: str) -> None:
        done = _adb("-s", self.serial, "push", str(local.resolve()), remote)
        if done.returncode:
            raise InputError(f"{self.serial}: {last_line(done.stdout)}. Check the phone's cable and its free space.")

    def description(self) -> str:
        """Such as "Google Pixel 8 (Tensor G3, arm64-v8a, Android 15)"."""
        known = dict(re.findall(r"\[ro\.(.+?)\]: \[(.+)\]", self.shell("getprop")))
        name = " ".join(known[key] for key in ("product.manufacturer", "product.model") if key in known)
        parts = {"soc.model": "{}", "product.cpu.abi": "{}", "build.version.release": "Android {}"}
        return f"{name or self.serial} ({', '.join(form.format(known[k]) for k, form in parts.items() if k in known)})"


def connected_phone(serial: str | None) -> Phone:
    """The phone with this serial, or that of ANDROID_SERIAL, or the only one."""
    listing = _adb("devices")
    if listing.returncode:
        raise InputError(f"adb devices: {last_line(listing.stdout)}. Run `adb kill-server`, and try again.")
    states = dict(re.findall(r"^([^\t\n]+)\t(\S+)", listing.stdout, re.MULTILINE))
    serial = serial or os.environ.get("ANDROID_SERIAL")
    if not states:
        raise InputError("--device: adb finds no device. Plug in a phone, and turn on USB debugging in its settings.")
    if not serial and len(states) > 1:
        raise InputError(f"--device: adb finds several devices. Pick one of {', '.join(states)} with --serial.")
    serial = serial or next(iter(states))
    if serial not in states:
        raise InputError(f"{serial}: adb finds no such device. Pick one of {', '.join(states)} with --serial.")
    if (state := states[serial]) != "device":
        raise InputError(f"{serial}: the device {_NOT_READY.get(state, f'is in the state {state}. Start Android')}.")
    return Phone(serial)


def last_line(output: str) -> str:
    return output.strip().rpartition("\n")[2].rstrip(".") or "no output"


def _adb(*arguments: str) -> subprocess.CompletedProcess[str]:
    sdk = os.environ.get("ANDROID_HOME")
    program = shutil.which("adb") or (sdk and shutil.which("adb", path=Path(sdk, "platform-tools")))
    if not program:
        raise InputError("--device: adb is not on the PATH. Install Android's platform tools, or set ANDROID_HOME.")
    try:
        return subprocess.run(
            [program, *arguments],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            errors="replace",
            timeout=_TIMEOUT_SECONDS,
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"--device: adb gave no answer in {_TIMEOUT_SECONDS} s. Plug the phone in again.") from None
