import zlib

import numpy as np
import pytest

from compress.lite.export import export
from compress.models.weights import save_weights
from tests.android.samples import (
    android_project,
    contents,
    narrow_detector,
    no_detector,
    ours,
    put,
    run_folder,
    ssd,
    with_labels,
)

ASSETS = "app/src/main/assets"


@pytest.fixture
def app(tmp_path):
    return android_project(tmp_path / "project")


@pytest.fixture
def run(tmp_path):
    """In falling size. The smallest is not the least accurate."""
    return run_folder(
        tmp_path / "run",
        "middle",
        float=(ours(), {"map": 70.0}),
        middle=(ours(True, licence=np.random.default_rng(0).bytes(2000).hex()), {"map": 60.0, "threshold": 0.37}),
        small=(ours(True), {"map": 65.0, "threshold": 0.21}),
    )


def test_it_adds_the_model_and_changes_nothing_else(squeezedet, app, tmp_path):
    before, file = contents(app), ours(True)
    done = squeezedet("ship", put(tmp_path / "signs.tflite", file), f"--app={app}")
    assert done.status == 0
    assert contents(app) == before | {f"{ASSETS}/signs.tflite": file}
    sizes = f"{len(zlib.compress(file, 9)) / 1000:.1f} KB to the download and {len(file) / 1000:.1f} KB"
    for words in (sizes, "runtime comes on top", "CC BY 4.0", 'implementation("com.google.ai.edge.litert:litert:'):
        assert words in done.out
    assert 'openFd("signs.tflite")' in done.out and 'setModelAssetPath("signs.tflite")' in done.out


def test_a_different_file_is_replaced_only_by_force(squeezedet, app, tmp_path):
    target, model = put(app / ASSETS / "m.tflite", b"theirs"), put(tmp_path / "m.tflite", ours(True))
    assert squeezedet("ship", model, f"--app={app}").refused(str(target), "--force")
    assert squeezedet("ship", model, f"--app={app}", "--asset=new.tflite", "--json").json["action"] == "added"
    assert target.read_bytes() == b"theirs"
    assert squeezedet("ship", model, f"--app={app}", "--force", "--json").json["replaced"]["bytes"] == 6
    assert target.read_bytes() == ours(True)
    assert squeezedet("ship", model, f"--app={app}", "--json").json["action"] == "unchanged"


@pytest.mark.parametrize(
    ("flags", "name", "threshold"),
    [
        ([], "middle", 0.37),
        (["--threshold=0"], "middle", 0),
        (["--name=float"], "float", 0.4),
        (["--max_size=10MB"], "float", 0.4),
        (["--max_size=100KB"], "small", 0.21),
    ],
)
def test_a_run_folder_gives_the_model_asked_for_with_its_threshold(squeezedet, app, run, flags, name, threshold):
    shipped = squeezedet("ship", run, f"--app={app}", "--json", *flags).json
    assert contents(app / ASSETS) == {f"{name}.tflite": (run / "models" / f"{name}.tflite").read_bytes()}
    assert all(f"threshold: Float = {threshold}f" in each["kotlin"] for each in shipped["runtimes"].values())


def test_a_size_that_nothing_meets_copies_nothing(squeezedet, app, run):
    done = squeezedet("ship", run, f"--app={app}", "--max_size=1KB")
    assert done.status == 1 and "small.tflite" in done.err
    assert not (app / ASSETS).exists()


def test_weights_are_shipped_as_their_float_model(squeezedet, app, tmp_path):
    save_weights(narrow_detector(), tmp_path / "w.npz")
    assert squeezedet("ship", tmp_path / "w.npz", f"--app={app}").status == 0
    assert contents(app / ASSETS) == {"w.tflite": ours()}


def test_a_model_that_ends_at_the_head_gets_the_gpu_and_a_decoder_but_no_mediapipe(squeezedet, app, tmp_path):
    out = squeezedet("ship", put(tmp_path / "m.tflite", ours(True, False)), f"--app={app}").out
    assert "litert-gpu:" in out and "object Decoder" in out and "tasks-vision" not in out


def test_it_says_what_each_runtime_adds_and_what_mediapipe_must_keep(squeezedet, app, tmp_path):
    out = squeezedet("ship", put(tmp_path / "m.tflite", ours(True)), f"--app={app}").out
    for words in ("2 MB for LiteRT", "KB for the builtin", "--runtime=builtin", "-keep class com.google.protobuf"):
        assert words in out
    assert "--runtime=builtin" not in squeezedet("ship", put(tmp_path / "f.tflite", ours()), f"--app={app}").out


def test_its_json_holds_no_absolute_path(squeezedet, app, run, tmp_path):
    done = squeezedet("ship", run, f"--app={app}", "--json", "--sources")
    assert done.json["asset"] == f"project/{ASSETS}/middle.tflite" and str(tmp_path) not in done.out


@pytest.mark.parametrize(
    ("script", "flags", "place", "line"),
    [
        ("", ["--sources"], "com/example/app", "com.example.app"),
        ('android { namespace = "in.shop.app" }', ["--sources"], "in/shop/app", "`in`.shop.app"),
        ("android {\n    namespace 'a.b'\n}", ["--sources"], "a/b", "a.b"),
        ("", ["--package=my.vision"], "my/vision", "my.vision"),
    ],
)
def test_it_writes_the_detector_into_the_apps_package(squeezedet, app, run, script, flags, place, line):
    put(app / "app/build.gradle.kts", f'plugins {{ id("com.android.application") }}\n{script}')
    kotlin = squeezedet("ship", run, f"--app={app}", "--json", *flags).json["runtimes"]["LiteRT"]["kotlin"]
    assert (app / f"app/src/main/java/{place}/Detector.kt").read_text() == f"package {line}\n\n{kotlin}"


def test_it_replaces_its_own_detector_and_never_an_edited_one(squeezedet, app, run):
    source = app / "app/src/main/java/com/example/app/Detector.kt"
    for threshold in (0.5, 0.6):
        assert squeezedet("ship", run, f"--app={app}", "--sources", f"--threshold={threshold}").status == 0
        assert f"= {threshold}f" in source.read_text()
    put(source, "// mine")
    before = contents(app)
    assert squeezedet("ship", run, f"--app={app}", "--sources", "--name=small", "--force").refused("Detector.kt")
    assert contents(app) == before


def test_ship_and_app_write_the_same_sources(squeezedet, app, run, tmp_path):
    flags = ("--runtime=builtin", "--package=com.example.app")
    assert squeezedet("app", run, f"--out={tmp_path / 'camera'}", *flags).status == 0
    done = squeezedet("ship", run, f"--app={app}", "--asset=model.tflite", *flags)
    assert 'path = file("src/main/cpp/squeezedet/CMakeLists.txt")' in done.out
    shipped, whole = contents(app / "app/src/main"), contents(tmp_path / "camera/app/src/main")
    del shipped["AndroidManifest.xml"]
    assert "cpp/squeezedet/kernels.c" in shipped and shipped.items() <= whole.items()
    again = ("--name=small", "--asset=model.tflite", "--force")
    assert squeezedet("ship", run, f"--app={tmp_path / 'camera'}", *again, *flags).status == 0


def test_a_module_with_no_namespace_needs_a_package(squeezedet, app, run):
    put(app / "app/src/main/AndroidManifest.xml", "<manifest/>")
    assert squeezedet("ship", run, f"--app={app}", "--sources").refused("namespace", "--package")
    assert not (app / ASSETS).exists()


def diverged():
    detector = narrow_detector()
    detector.kernels["conv1"][0, 0, 0, 0] = np.nan
    return export(detector)


def overflowing():
    detector = narrow_detector()
    return export(detector.with_weights({name: kernel * 1e30 for name, kernel in detector.kernels.items()}), False)


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        (lambda: b"version https://git-lfs", "not a .tflite"),
        (lambda: ours()[:5000], "damaged"),
        (lambda: ours()[:-30], "no labels"),
        (no_detector, "no metadata"),
        (lambda: ssd().replace(b"Detection_PostProcess", b"Detection_PostProcezz"), "custom operator TFLite_Det"),
        (lambda: with_labels(ours(), "a\nb\n"), "2 labels, but finds 3"),
        (lambda: with_labels(ours(False, False), "a\nb\nc\nd\n"), "4 labels, but finds 3"),
        (diverged, "NaN"),
        (overflowing, "infinity"),
    ],
)
def test_a_faulty_model_stays_out_of_the_app(squeezedet, app, tmp_path, file, cause):
    assert squeezedet("ship", put(tmp_path / "bad.tflite", file()), f"--app={app}").refused("bad.tflite", cause)
    assert not (app / ASSETS).exists()


def test_bad_arguments_are_named(squeezedet, app, run, tmp_path):
    assert squeezedet("ship", run).refused("--app")
    assert squeezedet("ship", f"--app={app}").refused("one model")
    assert squeezedet("ship", run, f"--app={tmp_path / 'nowhere'}").refused("no such folder")
    assert squeezedet("ship", run, f"--app={run}").refused("no build.gradle")
    assert squeezedet("ship", run, f"--app={app / 'core'}").refused("com.android.application")
    assert squeezedet("ship", app, f"--app={app}").refused("report.json")
    assert squeezedet("ship", run, f"--app={app}", "--name=tiny").refused("float, middle, small")
    assert squeezedet("ship", run, f"--app={app}", "--asset=../m.tflite").refused("--asset", "plain file name")
    assert squeezedet("ship", put(tmp_path / ".m.tflite", ours()), f"--app={app}").refused("--asset")
    assert not (app / ASSETS).exists()
