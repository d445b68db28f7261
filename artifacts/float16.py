"""Copies weights in float16, at half the size: python artifacts/float16.py FROM.npz TO.npz"""

import sys
from pathlib import Path

import numpy as np

from compress.models.weights import load_weights, save_weights

source, target = map(Path, sys.argv[1:])
save_weights(load_weights(source), target, np.float16)
