import os
from typing import NamedTuple

import pytest

from pipelines.cli import main
from tests.android import jvm


class CameraApp(NamedTuple):
    project: object
    class_path: str
    library: object


@pytest.fixture(scope="session")
def builtin_project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("camera") / "a project"
    tiny = jvm.ARTIFACTS / "kitti/models/tiny.tflite"
    assert main(["app", str(tiny), f"--out={folder}", "--runtime=builtin", "--package=camera.app"]) == 0
    return folder


@pytest.fixture(scope="session")
def camera_app(builtin_project, tmp_path_factory):
    """The app for `tiny` on the builtin runtime, compiled for this machine."""
    jvm.need("kotlinc", "javac", "clang", "cmake", jvm.ANDROID_JAR)
    folder, sources = tmp_path_factory.mktemp("compiled"), builtin_project / "app/src/main"
    class_path = jvm.compile_kotlin([sources / "java"], folder, ["Run", "Detect", "Film"])
    return CameraApp(builtin_project, class_path, jvm.compile_native(sources / "cpp/squeezedet", folder / "native"))


@pytest.fixture(scope="session")
def apk(builtin_project, tmp_path_factory):
    """With the tools of ANDROID_HOME, if that is set."""
    jvm.need("kotlinc", "clang", "aapt2", "apksigner", "proguard", jvm.ANDROID_JAR)
    folder = tmp_path_factory.mktemp("apk")
    environment = os.environ | {"KEYSTORE": str(folder / "key.jks")}
    jvm.call("bash", builtin_project / "build_apk.sh", "my app.apk", cwd=folder, env=environment)
    return folder / "my app.apk"
