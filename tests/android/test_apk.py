import gzip
import shutil
import subprocess
import zipfile
from pathlib import Path

import pytest

from tests.android.samples import android_project, ours, put

SHIPPED = sorted(Path(__file__).resolve().parents[2].glob("artifacts/**/*.tflite"))
pytestmark = pytest.mark.skipif(not shutil.which("aapt"), reason="needs Debian's aapt")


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
