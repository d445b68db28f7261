"""Compiling the Android sources here, and running them on a JVM."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import numpy as np
import pytest

HERE = Path(__file__).parent
ARTIFACTS = HERE.parents[1] / "artifacts"
SDK = Path(os.environ.get("DEBIAN_ANDROID_HOME", "/usr/lib/android-sdk"))
ANDROID_JAR = SDK / "platforms/android-23/android.jar"
BEST = 9  # past the last instruction set


def need(*tools):
    for tool in tools:
        if not (tool.exists() if isinstance(tool, Path) else shutil.which(tool)):
            pytest.skip(f"needs {tool}, which `source .ci/android` installs")


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, (done.stdout + done.stderr)[-6000:]
    return done.stdout


def jni_includes():
    folder = Path(shutil.which("javac")).resolve().parents[1] / "include"
    return [f"-I{folder}", f"-I{folder / 'linux'}"]


def compile_kotlin(sources, folder, drivers):
    """Against the real android.jar and LiteRT's stand-ins. Gives a class path, in which Android's stand-ins serve."""
    classes, jar = folder / "classes", folder / "app.jar"
    call("javac", "-d", classes, *(HERE / "stand_ins/jvm").rglob("*.java"))
    against = ["-no-jdk", "-classpath", f"{ANDROID_JAR}:{classes}"]
    call("kotlinc", "-J-XX:TieredStopAtLevel=1", *against, *sources, "-include-runtime", "-d", jar)
    path = f"{classes}:{jar}"
    call("javac", "-cp", path, "-d", classes, *(HERE / f"drivers/{name}.java" for name in drivers))
    return path


def compile_native(source, folder, *options):
    """For this machine, with the project's own CMakeLists.txt. Gives the library's folder."""
    flags = " ".join([*jni_includes(), "-Wall", "-Werror", *options])
    call("cmake", "-S", source, "-B", folder, "-DCMAKE_C_COMPILER=clang", f"-DCMAKE_C_FLAGS={flags}")
    call("cmake", "--build", folder)
    return folder


@contextmanager
def builtin_runtime(class_path, library, java=("java",), environment=None):
    """A function from a file and its input to what drivers/Run.java answers."""
    command = [*map(str, java), "-XX:-UsePerfData", f"-Djava.library.path={library}", "-cp", class_path, "Run"]
    with TemporaryDirectory() as folder, TemporaryFile("w+") as errors:
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": errors, "text": True}
        with subprocess.Popen(command, cwd=folder, env=os.environ | (environment or {}), **pipes) as process:

            def stored(content):
                path = Path(folder, str(hash(content)))
                if not path.exists():
                    path.write_bytes(content)
                return path

            def run(file, pixels, threads=2, instruction_set=BEST):
                job = (stored(file), stored(pixels.tobytes()), threads, instruction_set)
                print(*job, sep="\t", file=process.stdin, flush=True)
                line = process.stdout.readline()
                errors.seek(0)
                assert line.startswith("{"), f"the JVM died: {line}{errors.read()[:6000]}"
                answer = json.loads(line)
                return answer | {"outputs": [np.array(each, np.float32) for each in answer.get("outputs", ())]}

            yield run
