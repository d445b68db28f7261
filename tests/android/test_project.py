import pytest

from compress.errors import InputError
from pipelines.android.project import application_module
from tests.android.samples import android_project, put


@pytest.mark.parametrize(
    "script",
    [
        "apply plugin: 'com.android.application'",
        "plugins { id 'com.android.application' }",
        'plugins { id("com.android.application") version "8.7.0"; id("other") apply false }',
        'apply(plugin = "com.android.application")',
        "plugins { alias(libs.plugins.androidApplication) }",
        "plugins { alias(libs.plugins.myfirm.android.application.compose) }",
        'plugins { alias(libs.plugins.agp) }\nandroid { defaultConfig { applicationId = "a.b" } }',
        'val skipped = "META-INF/*"\nplugins { id("com.android.application") } /* why */',
    ],
)
def test_an_application_is_known_however_it_applies_the_plugin(tmp_path, script):
    put(tmp_path / "android/phone/build.gradle", script)
    assert application_module(tmp_path).assets == tmp_path / "android/phone/src/main/assets"


@pytest.mark.parametrize(
    ("place", "script"),
    [
        (".", "plugins { id 'com.android.application' version '8.7.0' apply false }"),
        (".", "plugins { alias(libs.plugins.android.application).apply(false) }"),
        (".", 'subprojects { plugins.withId("com.android.application") {} }'),
        ("core", "// id 'com.android.application'\n/* applicationId\n*/ plugins { id 'com.android.library' }"),
        ("core", 'android { defaultConfig { testApplicationId = "a.b" } }'),
        ("node_modules/example", "apply plugin: 'com.android.application'"),
    ],
)
def test_other_modules_that_name_the_plugin_are_passed_over(tmp_path, place, script):
    put(android_project(tmp_path) / place / "build.gradle.kts", script)
    assert application_module(tmp_path).build_file == tmp_path / "app/build.gradle.kts"


def test_of_two_applications_the_user_must_name_one(tmp_path):
    put(android_project(tmp_path) / "wear/build.gradle", "apply plugin: 'com.android.application'")
    with pytest.raises(InputError, match=r"2 application modules.*app or --app=.*wear"):
        application_module(tmp_path)
    assert application_module(tmp_path / "wear").dependency("a:b:1") == "implementation 'a:b:1'"
    assert application_module(tmp_path / "app").dependency("a:b:1") == 'implementation("a:b:1")'


def test_a_multiplatform_app_keeps_its_assets_in_androidmain(tmp_path):
    put(tmp_path / "composeApp/build.gradle.kts", "plugins { alias(libs.plugins.androidApplication) }")
    put(tmp_path / "composeApp/src/androidMain/AndroidManifest.xml", "<manifest/>")
    assert application_module(tmp_path).assets == tmp_path / "composeApp/src/androidMain/assets"
