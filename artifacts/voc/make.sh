#!/usr/bin/env bash
# Makes this folder. From the project's root: artifacts/voc/make.sh VOC_DIR [FLAG...]
# The flags are passed on to the run.
set -euo pipefail
data=$1 here=artifacts/voc
shift

squeezedet run --preset=voc --data="$data" --out=runs/voc "$@"
rm -rf $here/{models,weights,chart.svg,report.*}
python artifacts/float16.py runs/voc/weights/float.npz $here/weights/float.npz
cp runs/voc/models/quantize-500KB.tflite runs/voc/small.tflite
cp runs/voc/models/quantize-200KB.tflite runs/voc/tiny.tflite
squeezedet compare runs/voc/{small,tiny}.tflite --chosen=small --data="$data" --split=val --out=$here
rm -r $here/splits $here/{.,weights}/.squeezedet-outputs # The weights hold the record of the training pictures too.
