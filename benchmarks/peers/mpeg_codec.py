"""nncodec, in its own environment: mpeg_codec.py WEIGHTS.npz DECODED.npz OUT.nnc STEP"""

import sys

import numpy as np
from nncodec import nnc


def main(source: str, decoded: str, out: str, step: str) -> None:
    # It codes row by row, and expects a row to be an output channel.
    arrays = {name: np.ascontiguousarray(array.T, np.float32) for name, array in np.load(source).items()}
    # The largest kernel's step is STEP times its spread. Smaller kernels get finer ones, which cost few bytes.
    most = max(array.size for array in arrays.values())
    steps = {name: float(step) * array.std() * (array.size / most) ** 0.33 for name, array in arrays.items()}
    qps = {name: round(4 * np.log2(each)) for name, each in steps.items()}
    nnc.compress(arrays, out, qp_per_tensor=qps, use_dq=True)
    np.savez(decoded, **{name: array.T for name, array in nnc.decompress(out).items()})


if __name__ == "__main__":
    main(*sys.argv[1:])
