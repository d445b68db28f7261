"""The builtin runtime against LiteRT: here, under the address sanitizer, and as the APK's own arm64 library."""

import os
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

from compress.lite.builder import Builder, Grid
from compress.lite.runner import LiteDetector, load
from pipelines.android.builtin import OPERATORS, obstacle
from tests.android import jvm
from tests.android.graphs import random_graph
from tests.android.samples import mobilenet, ours, residual, scene

SHIPPED = [path for path in sorted(jvm.ARTIFACTS.glob("*/models/*.tflite")) if path.stem != "float"]
COMPRESSED = [path for path in SHIPPED if path.stem != "int8"]


def short(path):
    return f"{path.parents[1].name}-{path.stem}"


@pytest.fixture(scope="module")
def here(camera_app):
    with jvm.builtin_runtime(camera_app.class_path, camera_app.library) as run:
        yield run


@pytest.fixture(scope="module")
def sanitized(camera_app, tmp_path_factory):
    """Each tensor is an allocation of its own, so the sanitizer guards them all."""
    source, folder = camera_app.project / "app/src/main/cpp/squeezedet", tmp_path_factory.mktemp("sanitized")
    library = jvm.compile_native(source, folder, "-fsanitize=address", "-shared-libasan")
    runtime = jvm.call("clang", f"-print-file-name=libclang_rt.asan-{os.uname().machine}.so").strip()
    environment = {"LD_PRELOAD": runtime, "ASAN_OPTIONS": "detect_leaks=0:handle_segv=0:allocator_may_return_null=1"}
    with jvm.builtin_runtime(camera_app.class_path, library, ("java", "-Xmx512m"), environment) as run:
        yield run


@pytest.fixture(scope="module", params=[("cortex-a53", 0), ("cortex-a76", 1)], ids=["plain", "dot-product"])
def arm64(request, camera_app, apk, tmp_path_factory):
    root, (cpu, instruction_set) = Path(os.environ.get("ARM64_ROOT", "ARM64_ROOT")), request.param
    jvm.need("qemu-aarch64-static", root)
    folder = tmp_path_factory.mktemp("arm64")
    (folder / "libsqueezedet.so").write_bytes(zipfile.ZipFile(apk).read("lib/arm64-v8a/libsqueezedet.so"))
    (folder / "libc.so").symlink_to(root / "lib/aarch64-linux-gnu/libc.so.6")  # under Android's name for it
    home = next(root.glob("usr/lib/jvm/java-17-*"))
    # In this order, or java would start itself anew, outside qemu.
    libraries = f"LD_LIBRARY_PATH={home}/lib/server:{home}/lib:{home}/../lib:{folder}"
    qemu = ["qemu-aarch64-static", "-cpu", cpu, "-L", root, "-E", libraries]
    java = [*qemu, home / "bin/java", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
    with jvm.builtin_runtime(camera_app.class_path, folder, java) as run:
        assert run(*random_graph(0))["set"] == instruction_set
        yield run


def litert(file, pixels):
    interpreter = load(file, 1)
    (picture,) = interpreter.get_input_details()
    interpreter.set_tensor(picture["index"], pixels.reshape(picture["shape"]))
    interpreter.invoke()
    return [interpreter.get_tensor(output["index"]) for output in interpreter.get_output_details()]


def assert_same_outputs(run, file, pixels, **settings):
    answer = run(file, pixels, **settings)
    assert "error" not in answer, answer["error"]
    for layer, (found, expected) in enumerate(zip(answer["outputs"], litert(file, pixels), strict=True)):
        np.testing.assert_allclose(found, expected.ravel(), rtol=1e-6, atol=1e-6, err_msg=f"output {layer}")


def assert_same_boxes(run, file, **settings):
    detector = LiteDetector(file)
    pixels = detector.framing.pixels(scene())
    answer = run(file, pixels, **settings)
    assert "error" not in answer, answer["error"]
    answers = (answer["outputs"], detector.answer(pixels))
    shaped = ([each.reshape(like.shape) for each, like in zip(outputs, answers[1], strict=True)] for outputs in answers)
    found, expected = (detector.interface.decoder.detect(outputs, 0) for outputs in shaped)
    assert len(found) == len(expected) >= 3
    np.testing.assert_allclose(found.scores, expected.scores, atol=1e-6)
    # Boxes of the same score may come in either order.
    near = np.abs(expected.boxes[:, None] - found.boxes).max(2) < 1e-5
    assert (near & (expected.labels[:, None] == found.labels)).any(1).all()


@pytest.mark.parametrize("path", SHIPPED, ids=short)
def test_every_shipped_model_gives_literts_boxes(here, path):
    assert obstacle(path.read_bytes()) is None
    for instruction_set, threads in ((0, 2), (1, 1), (jvm.BEST, 3)):
        assert_same_boxes(here, path.read_bytes(), threads=threads, instruction_set=instruction_set)


@pytest.mark.parametrize("path", COMPRESSED, ids=short)
def test_the_apks_own_library_gives_literts_boxes(arm64, path):
    assert_same_boxes(arm64, path.read_bytes())


def test_the_apks_own_library_has_every_layer_right(arm64):
    for seed in range(25):
        assert_same_outputs(arm64, *random_graph(seed))
    assert_same_boxes(arm64, residual(2, voting=True))
    assert_same_boxes(arm64, mobilenet())


@pytest.mark.parametrize(
    "about",
    [{}, {"voting": True}, {"postprocess": False}, {"standardised": True}],
    ids=str,
)
def test_fresh_exports_give_literts_boxes(sanitized, about):
    assert obstacle(ours(True, **about)) is None
    assert_same_boxes(sanitized, ours(True, **about))


@pytest.mark.parametrize("postprocess", [True, False])
@pytest.mark.parametrize(("scales", "about"), [(2, {"voting": True}), (3, {"shared_classes": True})], ids=str)
def test_residual_networks_of_several_scales_give_literts_boxes(sanitized, scales, about, postprocess):
    assert obstacle(residual(scales, postprocess, **about)) is None
    assert_same_boxes(sanitized, residual(scales, postprocess, **about))


@pytest.mark.parametrize("postprocess", [True, False])
def test_the_default_detector_gives_literts_boxes(sanitized, postprocess):
    file = mobilenet(postprocess=postprocess)
    used = {code.builtinCode for code in schema.ModelT.InitFromPackedBuf(file).operatorCodes}
    assert used >= {OPERATORS[name] for name in ("DEPTHWISE_CONV_2D", "ADD", "RESIZE_NEAREST_NEIGHBOR", "MAX_POOL_2D")}
    assert obstacle(file) is None
    assert_same_boxes(sanitized, file)


@pytest.mark.parametrize("instruction_set", [0, 1, 2])
def test_random_layers_give_literts_integers_within_their_memory(sanitized, instruction_set):
    for seed in range(120):
        file, pixels = random_graph(seed)
        assert obstacle(file) is None
        assert_same_outputs(sanitized, file, pixels, threads=1 + seed % 3, instruction_set=instruction_set)


def test_a_damaged_file_is_an_exception_and_never_a_crash(sanitized):
    rng, refused = np.random.default_rng(0), 0
    for seed in range(600):
        file, pixels = random_graph(seed % 20) if seed % 4 else (ours(True), np.zeros(1, np.uint8))
        words = np.frombuffer(file[: len(file) // 4 * 4], np.int32).copy()
        small = np.flatnonzero((words > 0) & (words < 1000))  # shapes, strides, indices and counts, and not weights
        words[rng.choice(small, rng.integers(1, 3))] = rng.choice([-(2**31), -1, 0, 1, 2, 3, 7, 200, 2**16, 2**31 - 1])
        refused += "error" in sanitized(words.tobytes(), pixels)
    assert 200 < refused < 600
    for length in (0, 7, 100, len(ours(True)) // 2):
        assert "damaged" in sanitized(ours(True)[:length], pixels)["error"]


def _one_layer(name, options=None, weight=1):
    b = Builder()
    x, result = (b.tensor((1, 4, 4, 1), np.int8, Grid(1.0)) for _ in range(2))
    weights = [b.constant(np.full((1, 1, 1, 1), weight), np.int8, Grid(1.0)), b.constant([0], np.int32, Grid(1.0))]
    return b.finish(x, {"y": b.real(b.op(name, [x, *weights] if options else [x], result, options=options))})


@pytest.mark.parametrize(
    ("file", "words", "at_run_time"),
    [
        (lambda: _one_layer("HARD_SWISH"), "HARD_SWISH", "operator 117"),
        (lambda: _one_layer("LOGISTIC"), "LOGISTIC in int8", "LOGISTIC"),
        (lambda: _one_layer("CONV_2D", schema.Conv2DOptionsT(0, 1, 1, 0, 2, 2)), "CONV_2D with dilation", "dilated"),
        (lambda: _one_layer("CONV_2D", schema.Conv2DOptionsT(0, 1, 1, 4)), "fused activation", "activation"),
        (ours, "CONV_2D in float32", "CONV_2D"),
    ],
)
def test_what_is_refused_beforehand_would_not_have_run(here, file, words, at_run_time):
    assert words in obstacle(file())
    assert at_run_time in here(file(), np.zeros(16, np.int8))["error"]


def test_the_list_of_operators_is_the_runtimes_own(builtin_project):
    folder = builtin_project / "app/src/main/java/squeezedet/builtin"
    listed = re.findall(r'\d+ to "(\w+)"', (folder / "ModelFile.kt").read_text())
    written = re.findall(r'"([A-Z_\d]+)" ->', "".join(path.read_text() for path in folder.iterdir()))
    assert set(listed) == set(written) and len(listed) > 30


@pytest.mark.parametrize("target", ["armv7a-linux-androideabi24", "i686-linux-android24", "x86_64-linux-android24"])
def test_the_kernels_compile_for_the_other_processors_that_gradle_builds_for(builtin_project, tmp_path, target):
    jvm.need("clang", "javac")
    (tmp_path / "stdio.h").touch()
    options = ["-ffreestanding", "-nostdlibinc", "-Wall", "-Werror", f"-I{tmp_path}", *jvm.jni_includes()]
    source = builtin_project / "app/src/main/cpp/squeezedet/kernels.c"
    jvm.call("clang", f"--target={target}", *options, "-c", source, "-o", tmp_path / "kernels.o")
