#!/usr/bin/env bash
# Makes this folder. From the project's root: artifacts/kitti/make.sh KITTI_DIR [FLAG...]
# The float model is trained only if weights/float.npz is missing, and the flags are passed on to that run.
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
Path('runs/gathered/few.txt').write_text('\n'.join(ids[100:110]))" "$data"
for name in small smaller tiny; do
    squeezedet run --preset=$name --weights=$here/weights/float.npz --data="$data" --out=runs/$name \
        --tune_split=runs/gathered/tune.txt --split=runs/gathered/few.txt
    cp runs/$name/models/quantize.tflite runs/gathered/$name.tflite
done

cp runs/small/models/{float,int8}.tflite runs/gathered/
squeezedet compare runs/gathered/{float,int8,small,smaller,tiny}.tflite --chosen=small --data="$data" --split=holdout --out=$here
squeezedet robustness $here/models/{int8,small,smaller,tiny}.tflite --data="$data" --split=runs/gathered/cyclists.txt \
    --pictures=false --out=$here/robustness
