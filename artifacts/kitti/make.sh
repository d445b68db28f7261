#!/usr/bin/env bash
# Makes this folder. From the project's root: artifacts/kitti/make.sh KITTI_DIR [FLAG...]
# A float model is trained only if its file in weights/ is missing, and the flags are passed on to that run.
set -euo pipefail
data=$1 here=artifacts/kitti
shift

if [ ! -e $here/weights/float.npz ]; then
    squeezedet run --preset=kitti --data="$data" --out=runs/kitti "$@"
    python artifacts/float16.py runs/kitti/weights/float.npz $here/weights/float.npz
fi

# The files are scored on holdout once, by compare. These runs need only a few frames of tune for their reports.
mkdir -p runs/gathered
python -c "
from pathlib import Path
import sys
from compress.data.formats import open_dataset
from compress.data.splits import select, with_splits
data = with_splits(open_dataset(Path(sys.argv[1])))
ids, held = data.splits['tune'], select(data, 'holdout')
busy = [sample.id for sample in held if any(label.name == 'Cyclist' for label in sample.labels)]
Path('runs/gathered/cyclists.txt').write_text('\n'.join(busy[:100]))
Path('runs/gathered/tune.txt').write_text('\n'.join(ids[:100]))
Path('runs/gathered/half.txt').write_text('\n'.join(ids[:500]))
Path('runs/gathered/few.txt').write_text('\n'.join(ids[500:510]))" "$data"

# made PRESET TUNING_FRAMES FLAG...
made() {
    squeezedet run --preset="$1" --data="$data" --out="runs/$1" --tune_split="runs/gathered/$2.txt" \
        --split=runs/gathered/few.txt "${@:3}"
}

if [ ! -e $here/weights/mobilenetv4.npz ]; then
    made kitti_mobile half "$@"
    python artifacts/float16.py runs/kitti_mobile/weights/float.npz $here/weights/mobilenetv4.npz
fi
for name in pruned small smaller tiny; do
    made $name tune --weights=$here/weights/float.npz
done
made deep_compression tune --weights=$here/weights/float.npz --stages=prune,cluster,quantize --minutes=20
made micro_start tune --weights=$here/weights/mobilenetv4.npz
made micro half --weights=runs/micro_start/weights/slim.npz
for name in deep_compression pruned small smaller tiny micro; do
    cp runs/$name/models/quantize.tflite runs/gathered/$name.tflite
done

cp runs/small/models/{float,int8}.tflite runs/gathered/
rm -rf $here/{models,chart.svg,report.*}
squeezedet compare runs/gathered/{float,int8,deep_compression,pruned,small,smaller,tiny,micro}.tflite --chosen=small \
    --data="$data" --split=holdout --out=$here
rm -r $here/splits $here/.squeezedet-outputs # The weights hold the record of the training pictures too.
squeezedet robustness $here/models/{int8,small,smaller,tiny}.tflite --data="$data" --split=runs/gathered/cyclists.txt \
    --pictures=false --out=$here/robustness
