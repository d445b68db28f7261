"""Noticing a GPU that training will not use."""

import os
import subprocess

_TIMEOUT_SECONDS = 10


def unused_gpu(gpus_in_use: int) -> str | None:
    """What to tell the user if the driver lists an NVIDIA GPU and TensorFlow, which found `gpus_in_use`, has none."""
    if gpus_in_use or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):  # The user has turned it off.
        return None
    command = ["nvidia-smi", "--query-gpu=name", "--format=csv,noheader"]
    try:
        listed = subprocess.run(command, capture_output=True, text=True, check=True, timeout=_TIMEOUT_SECONDS).stdout
    except OSError, subprocess.SubprocessError:
        return None
    if not listed.strip():
        return None
    return (
        f"This machine has a GPU ({listed.strip().splitlines()[0]}) that TensorFlow cannot use, so training runs on "
        'the CPU. In the project\'s folder, run pip install ".[gpu]".'
    )
