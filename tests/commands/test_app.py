from xml.etree import ElementTree

import pytest

from tests.android.samples import contents, ours, put, run_folder, ssd

MAIN = "app/src/main"
ANDROID, TOOLS = "{http://schemas.android.com/apk/res/android}", "{http://schemas.android.com/tools}"


@pytest.fixture
def run(tmp_path):
    return run_folder(tmp_path / "run", "small", float=(ours(), {}), small=(ours(True), {"threshold": 0.37}))


def test_it_writes_a_project_for_the_chosen_model_at_its_threshold(squeezedet, run, tmp_path):
    done = squeezedet("app", run, f"--out={tmp_path / 'app'}", "--json")
    files = contents(tmp_path / "app")
    assert done.json["runtime"] == "LiteRT" and set(done.json["files"]) <= set(files) and str(tmp_path) not in done.out
    assert files[f"{MAIN}/assets/model.tflite"] == ours(True)
    assert b"const val THRESHOLD = 0.37f" in files[f"{MAIN}/java/com/example/detector/Detector.kt"]
    assert b'implementation("com.google.ai.edge.litert:litert:' in files["app/build.gradle.kts"]
    assert not any(b"androidx" in content or name.endswith(".c") for name, content in files.items())


def test_the_builtin_project_has_no_dependency_and_builds_its_cmake_file(squeezedet, run, tmp_path):
    assert "build_apk.sh" in squeezedet("app", run, f"--out={tmp_path / 'app'}", "--runtime=builtin").out
    script = (tmp_path / "app/app/build.gradle.kts").read_text()
    assert "dependencies" not in script
    assert (tmp_path / "app/app" / script.split('file("')[-1].split('"')[0]).name == "CMakeLists.txt"
    assert (tmp_path / "app" / MAIN / "cpp/squeezedet/CMakeLists.txt").is_file()


@pytest.mark.parametrize("postprocess", [True, False])
def test_it_asks_for_the_camera_and_nothing_else(squeezedet, tmp_path, postprocess):
    squeezedet("app", put(tmp_path / "m.tflite", ours(True, postprocess)), f"--out={tmp_path / 'app'}")
    permissions = ElementTree.parse(tmp_path / "app" / MAIN / "AndroidManifest.xml").iter("uses-permission")
    asked = [each.get(f"{ANDROID}name") for each in permissions if each.get(f"{TOOLS}node") != "remove"]
    assert asked == ["android.permission.CAMERA"]


def test_a_second_call_leaves_nothing_of_the_first_and_all_of_the_users(squeezedet, run, tmp_path):
    squeezedet("app", run, f"--out={tmp_path / 'twice'}", "--runtime=builtin", "--package=first.one")
    put(tmp_path / "twice" / MAIN / "java/Mine.kt", "mine")
    for name in ("twice", "once"):
        assert squeezedet("app", run, f"--out={tmp_path / name}", "--name=float").status == 0
    twice, once = (
        {path: content for path, content in contents(tmp_path / name).items() if not path.startswith(".squeezedet")}
        for name in ("twice", "once")
    )
    assert twice == once | {f"{MAIN}/java/Mine.kt": b"mine"}


def test_a_file_of_the_users_stops_it_before_anything_is_written(squeezedet, run, tmp_path):
    put(tmp_path / "app/app/build.gradle.kts", "mine")
    assert squeezedet("app", run, f"--out={tmp_path / 'app'}").refused("build.gradle.kts", "--out")
    assert contents(tmp_path / "app") == {"app/build.gradle.kts": b"mine"}


@pytest.mark.parametrize(("file", "operator"), [(ours, "CONV_2D in float32"), (ssd, "MEAN")])
def test_builtin_refuses_a_model_by_the_operators_name(squeezedet, tmp_path, file, operator):
    done = squeezedet("app", put(tmp_path / "m.tflite", file()), f"--out={tmp_path / 'app'}", "--runtime=builtin")
    assert done.refused("m.tflite", operator, "--runtime=litert") and not (tmp_path / "app").exists()


def test_bad_arguments_are_named(squeezedet, run, tmp_path):
    out = f"--out={tmp_path / 'app'}"
    assert squeezedet("app", run).refused("--out")
    assert squeezedet("app", out).refused("one model")
    assert squeezedet("app", run, out, "--runtime=onnx").refused("litert, builtin")
    for package in ("one", "a.1b", 'a.b"); evil("', "../a.b", "a.class", "a.b\n"):
        assert squeezedet("app", run, out, f"--package={package}").refused("--package")
    assert squeezedet("app", run, out, "--max_size=1KB").status == 1
    assert not (tmp_path / "app").exists()
