"""The files of the camera app's Android Studio project."""

from pipelines.android.kotlin import LITERT_GPU, Recipe, in_package, native_build
from pipelines.android.templates import names_in, render, verbatim

ASSET = "model.tflite"
SCRIPT = "build_apk.sh"
_MAIN = "app/src/main"
_PROJECT = (
    "settings.gradle.kts",
    "build.gradle.kts",
    "gradle.properties",
    "gradle/wrapper/gradle-wrapper.properties",
    "app/build.gradle.kts",
    f"{_MAIN}/AndroidManifest.xml",
    f"{_MAIN}/res/drawable/icon.xml",
)


def project_files(file: bytes, recipe: Recipe, package: str) -> dict[str, bytes]:
    """By their paths in the project."""
    shown = {"package": package, "libraries": recipe.libraries, "gpu": LITERT_GPU[0] in recipe.libraries}
    sources = recipe.sources(package) | in_package(package, {name: verbatim(f"app/{name}") for name in names_in("app")})
    files = {".gitignore": verbatim("project/gitignore")}
    files |= {name: render(f"project/{name}", native_build=native_build(), **shown) for name in _PROJECT}
    files |= {f"{_MAIN}/{name}": text for name, text in sources.items()}
    if not recipe.libraries:  # Libraries come from Maven, which takes Gradle.
        files[SCRIPT] = verbatim(SCRIPT)
    return {name: text.encode() for name, text in files.items()} | {f"{_MAIN}/assets/{ASSET}": file}
