#!/usr/bin/env bash
# Makes tiny.apk from models/tiny.tflite. From the project's root: artifacts/kitti/make_apk.sh
# With no ANDROID_HOME, it installs Debian's tools. The key that signs it is made for the occasion, and not kept.
set -euo pipefail
here=artifacts/kitti work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

[ -n "${ANDROID_HOME:-}" ] || MEDIAPIPE_PYTHON=unused ANALYSER_PYTHON=unused source .ci/android
"${PYTHON:-python}" -m pipelines app $here/models/tiny.tflite --runtime=builtin --package=org.squeezedet.kitti --out="$work" >/dev/null
KEYSTORE=$work/key.jks bash "$work/build_apk.sh" $here/tiny.apk
