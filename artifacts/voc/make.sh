#!/usr/bin/env bash
# Makes this folder. From the project's root: artifacts/voc/make.sh VOC_DIR [FLAG...]
# The flags are passed on to the run.
set -euo pipefail
data=$1 here=artifacts/voc
shift

squeezedet run --preset=voc --data="$data" --out=runs/voc "$@"
python artifacts/float16.py runs/voc/weights/float.npz $here/weights/float.npz
cp runs/voc/models/quantize.tflite runs/voc/small.tflite
squeezedet compare runs/voc/small.tflite --data="$data" --split=val --out=$here
