"""nncodec, in its own environment: mpeg_codec.py WEIGHTS.npz OUT.nnc DECODED.npz QP"""

import sys

import numpy as np
from nncodec import nnc


def main(source: str, out: str, decoded: str, qp: str) -> None:
    # It codes row by row, and expects a row to be an output channel. `opt_qp` gives small tensors finer steps.
    arrays = {name: np.ascontiguousarray(array.T, np.float32) for name, array in np.load(source).items()}
    nnc.compress(arrays, out, qp=int(qp), nonweight_qp=-40, use_dq=True, opt_qp=True)
    np.savez(decoded, **{name: array.T for name, array in nnc.decompress(out).items()})


if __name__ == "__main__":
    main(*sys.argv[1:])
