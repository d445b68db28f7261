#!/usr/bin/env bash
# Builds this project into a small signed APK for arm64, with no Gradle:  bash build_apk.sh [OUT.apk]
#
# It needs a JDK, kotlinc and zip. The other tools come from ANDROID_HOME and its NDK where it has them, and otherwise
# from the PATH: aapt2, zipalign, apksigner, proguard, clang and lld. With no ANDROID_HOME it takes Debian's SDK, which
# is in /usr/lib/android-sdk or wherever DEBIAN_ANDROID_HOME says.
# It signs with Android's debug key, or with KEYSTORE and KEYSTORE_PASSWORD. A key that is missing is made.
set -euo pipefail
shopt -s nullglob
project=$(cd "$(dirname "$0")" && pwd)
main=$project/app/src/main out=${1:-$project/detector.apk}
sdk=${ANDROID_HOME:-${DEBIAN_ANDROID_HOME:-/usr/lib/android-sdk}}
keystore=${KEYSTORE:-$HOME/.android/debug.keystore}
export KEYSTORE_PASSWORD=${KEYSTORE_PASSWORD:-android}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() { echo "build_apk.sh: $*" >&2; exit 2; }
newest() { printf '%s\n' "$@" | sort -V | tail -n 1; }
setting() { sed -n "s/^ *$1 = \"\{0,1\}\([^\"]*\).*/\1/p" "$project/app/build.gradle.kts"; }

android=$(newest "$sdk"/platforms/*/android.jar)
tools=$(newest "$sdk"/build-tools/*)
ndk=$(newest "$sdk"/ndk/*/toolchains/llvm/prebuilt/*/bin)
[ -n "$android" ] || fail "$sdk has no platforms/*/android.jar. Set ANDROID_HOME to an Android SDK."
PATH=${ndk:+$ndk:}${tools:+$tools:}$PATH
for tool in java keytool kotlinc zip aapt2 zipalign apksigner clang; do
    command -v $tool >/dev/null || fail "$tool is missing. Install it, or put it on the PATH."
done
package=$(setting namespace) min_sdk=$(setting minSdk)
mkdir -p "$work/apk/lib/arm64-v8a" "$work/include"

# Native code. With no NDK, a stand-in for libc lends its name and symbols to the linker, as the NDK's own does.
native=(--target="aarch64-linux-android$min_sdk" -shared -fPIC -fuse-ld=lld)
if [ -z "$ndk" ]; then
    jdk=$(dirname "$(realpath "$(command -v javac)")")/..
    touch "$work/include/stdio.h"
    native+=(-ffreestanding -nostdlib -nostdlibinc -I"$work/include" -I"$jdk/include" -I"$jdk/include/linux")
    printf 'void %s(void) {}\n' malloc free memcpy memmove memset getauxval |
        clang "${native[@]}" -x c - -Wl,-soname,libc.so -o "$work/libc.so"
    native+=("$work/libc.so")
fi
clang "$main/cpp/squeezedet/kernels.c" "${native[@]}" -O2 -fwrapv -fvisibility=hidden -s \
    -Wl,-z,max-page-size=16384,-z,common-page-size=16384,--no-undefined,-soname,libsqueezedet.so \
    -o "$work/apk/lib/arm64-v8a/libsqueezedet.so"

# Kotlin, shrunk to the little of its library that is used.
kotlinc -J-XX:TieredStopAtLevel=1 -no-jdk -classpath "$android" -Xno-call-assertions -Xno-param-assertions \
    -include-runtime "$main/java" -d "$work/classes.jar"
cat >"$work/rules" <<RULES
-keep class $package.MainActivity { <init>(); }
-keepclasseswithmembers class * { native <methods>; }
-repackageclasses
-allowaccessmodification
-dontwarn kotlin.**,org.jetbrains.annotations.**
RULES
if [ -e "$tools/lib/d8.jar" ]; then
    java -cp "$tools/lib/d8.jar" com.android.tools.r8.R8 --release --min-api "$min_sdk" --lib "$android" \
        --pg-conf "$work/rules" --no-data-resources --output "$work/apk" "$work/classes.jar"
else
    proguard -injars "$work/classes.jar(**.class,!**module-info.class)" -outjars "$work/shrunk.jar" \
        -libraryjars "$android" -include "$work/rules" -dontoptimize -dontnote >/dev/null
    # Again, for the warnings: what is left of Kotlin's library must call only what Android has.
    proguard -injars "$work/shrunk.jar" -libraryjars "$android" \
        -dontshrink -dontoptimize -dontobfuscate -dontnote >/dev/null
    java -jar "$tools/lib/dx.jar" --dex --min-sdk-version="$min_sdk" --output="$work/apk/classes.dex" "$work/shrunk.jar"
fi

# Debian's android.jar is older than some attributes, so its newer resources come apart.
resources=$android
[ "${tools##*/}" != debian ] || resources=/usr/share/android-framework-res/framework-res.apk
sed "s/<manifest /<manifest package=\"$package\" /" "$main/AndroidManifest.xml" >"$work/AndroidManifest.xml"
aapt2 compile --dir "$main/res" -o "$work/res.zip"
aapt2 link -I "$resources" --manifest "$work/AndroidManifest.xml" --rename-manifest-package "$(setting applicationId)" \
    --min-sdk-version "$min_sdk" --target-sdk-version "$(setting targetSdk)" \
    --version-code "$(setting versionCode)" --version-name "$(setting versionName)" \
    -0 arsc -o "$work/plain.apk" "$work/res.zip"

# Unlike Gradle, this deflates the model and the library.
cp -R "$main/assets" "$work/apk/"
(cd "$work/apk" && zip -q -9 -r -D -X "$work/plain.apk" .)
zipalign 4 "$work/plain.apk" "$work/aligned.apk"

if [ ! -e "$keystore" ]; then
    mkdir -p "$(dirname "$keystore")"
    keytool -genkeypair -keystore "$keystore" -storepass:env KEYSTORE_PASSWORD -keypass:env KEYSTORE_PASSWORD \
        -alias androiddebugkey -keyalg RSA -keysize 2048 -validity 10950 -dname "CN=Android Debug,O=Android,C=US"
fi
apksigner sign --ks "$keystore" --ks-pass env:KEYSTORE_PASSWORD --out "$work/signed.apk" "$work/aligned.apk"
apksigner verify "$work/signed.apk"
mv "$work/signed.apk" "$out"
echo "$out: $(($(wc -c <"$out"))) bytes"
