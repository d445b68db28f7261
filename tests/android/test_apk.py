import gzip
import os
import re
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from compress.lite.runtimes import DOWNLOAD_BYTES
from tests.android import jvm
from tests.android.samples import android_project, ours, put

SHIPPED = sorted(Path(__file__).resolve().parents[2].glob("artifacts/**/*.tflite"))
pytestmark = pytest.mark.skipif(not shutil.which("aapt"), reason="needs Debian's aapt")
LIBRARY = "lib/arm64-v8a/libsqueezedet.so"


def packaged(project, apk):
    """As Android's Gradle plugin packs it, which leaves .tflite files uncompressed."""
    main = project / "app" / "src" / "main"
    (main / "assets").mkdir(exist_ok=True)
    inputs = ["-M", main / "AndroidManifest.xml", "-A", main / "assets"]
    subprocess.run(["aapt", "package", *inputs, "-0", "tflite", "-F", apk], check=True)
    return apk.read_bytes()


@pytest.mark.parametrize("model", [None, *SHIPPED], ids=lambda path: path.stem if path else "fresh")
def test_the_sizes_that_ship_prints_are_what_a_real_apk_gains(squeezedet, tmp_path, model):
    model, project = model or put(tmp_path / "fresh.tflite", ours(True)), android_project(tmp_path / "project")
    before = packaged(project, tmp_path / "before.apk")
    shipped = squeezedet("ship", model, f"--app={project}", "--json").json
    after = packaged(project, tmp_path / "after.apk")
    assert zipfile.ZipFile(tmp_path / "after.apk").read(f"assets/{model.name}") == model.read_bytes()
    download = len(gzip.compress(after)) - len(gzip.compress(before))
    print(f"{model.name}: download_bytes {shipped['download_bytes']:,}, and the APK gains {download:,}")
    assert shipped["download_bytes"] == pytest.approx(download, rel=0.02)
    assert shipped["bytes"] == pytest.approx(len(after) - len(before), rel=0.02)


@pytest.fixture(params=["built", "shipped"])
def camera_apk(request):
    jvm.need("apksigner", "zipalign", "readelf", "dexdump")
    return request.getfixturevalue("apk") if request.param == "built" else jvm.ARTIFACTS / "kitti/tiny.apk"


def test_the_camera_app_for_tiny_is_signed_and_at_most_250_kb(camera_apk):
    assert "v2 scheme (APK Signature Scheme v2): true" in jvm.call("apksigner", "verify", "--verbose", camera_apk)
    jvm.call("zipalign", "-c", "4", camera_apk)
    assert camera_apk.stat().st_size <= 250_000
    packed = zipfile.ZipFile(camera_apk)
    tiny = (jvm.ARTIFACTS / "kitti/models/tiny.tflite").read_bytes()
    assert packed.read("assets/model.tflite") == tiny, "run artifacts/kitti/make_apk.sh"
    assert packed.getinfo("resources.arsc").compress_type == zipfile.ZIP_STORED  # Android 11 installs no other.
    code = packed.getinfo(LIBRARY).compress_size + packed.getinfo("classes.dex").compress_size
    assert code <= DOWNLOAD_BYTES["builtin"]


def test_it_asks_for_the_camera_alone_and_holds_the_classes_that_are_found_by_name(camera_apk):
    about = jvm.call("aapt", "dump", "badging", camera_apk)
    assert re.findall(r"uses-(?:implied-)?permission: name='(.*?)'", about) == ["android.permission.CAMERA"]
    assert "sdkVersion:'24'" in about and "targetSdkVersion:'35'" in about
    activity = re.search(r"launchable-activity: name='(.*?)'", about)[1].replace(".", "/")
    classes = jvm.call("dexdump", camera_apk, errors="replace")
    assert f"Class descriptor  : 'L{activity};'" in classes
    natives = re.findall(r"\(in Lsqueezedet/builtin/Kernels;\)\s+name +: '(\w+)'\s+type.*\s+access.*NATIVE", classes)
    exported = re.findall(rb"Java_squeezedet_builtin_Kernels_(\w+)", zipfile.ZipFile(camera_apk).read(LIBRARY))
    assert sorted(natives) == sorted(name.decode() for name in exported) != []


def test_its_native_code_suits_pages_of_16_kb(camera_apk, tmp_path):
    packed = zipfile.ZipFile(camera_apk)
    assert packed.getinfo(LIBRARY).compress_type == zipfile.ZIP_DEFLATED  # so it is unpacked, and not mapped in place
    headers = jvm.call("readelf", "--program-headers", "--wide", packed.extract(LIBRARY, tmp_path)).splitlines()
    assert {line.split()[-1] for line in headers if "LOAD" in line} == {"0x4000"}
    (relro,) = (line.split() for line in headers if "GNU_RELRO" in line)
    assert (int(relro[2], 16) + int(relro[5], 16)) % 0x4000 == 0


def test_the_script_takes_the_newest_tools_of_android_home(builtin_project, tmp_path):
    """The SDK is a mock, whose compilers only say how they were called."""
    jvm.need("kotlinc", "keytool", "zip", "aapt2", "zipalign", "apksigner")
    sdk, log = tmp_path / "an sdk", tmp_path / "log"
    for name in ("platforms/android-9/android.jar", "platforms/android-35/android.jar", "build-tools/9.0.0/lib/d8.jar"):
        put(sdk / name, "")
    put(sdk / "build-tools/35.0.0/lib/d8.jar", "")
    tools = [f"build-tools/35.0.0/{name}" for name in ("kotlinc", "java")] + [
        "ndk/27.0/toolchains/llvm/prebuilt/x/bin/clang"
    ]
    for name in tools:
        put(sdk / name, f'#!/bin/sh\necho "$0 $*" >>"{log}"\n[ "${{0##*/}}" != java ]\n').chmod(0o755)
    environment = os.environ | {"ANDROID_HOME": str(sdk)}
    subprocess.run(["bash", builtin_project / "build_apk.sh", tmp_path / "a.apk"], env=environment)
    clang, kotlinc, r8 = log.read_text().splitlines()
    assert clang.startswith(f"{sdk}/ndk/27.0") and "-nostdlib" not in clang
    assert "android-35/android.jar" in kotlinc and "35.0.0/lib/d8.jar com.android.tools.r8.R8" in r8
    assert not (tmp_path / "a.apk").exists()
