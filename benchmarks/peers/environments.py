"""Each peer runs in an environment of its own, since their requirements and ours cannot be met together."""

import subprocess
import sys
from pathlib import Path

REQUIREMENTS = {
    "edge_quantizer": ["ai-edge-quantizer==0.10.0"],
    "edge_dropin": ["ai-edge-quantizer==0.10.0"],
    "mpeg_codec": ["nncodec==2.1.3"],
    "torch_channels": ["torch-pruning==1.6.1", "torch==2.14.1"],
    "ultralytics_nano": ["ultralytics==8.4.190", "torch==2.14.1", "torchvision", "litert-torch", "ai-edge-quantizer"],
}
OLDER_PYTHONS = {
    "ultralytics_nano": "python3.13",  # litert-torch does not install on 3.14.
    "mpeg_codec": "python3.12",  # It needs NumPy 1, which has no build for a later one.
}


def in_own_environment(out: Path, script: str, *arguments: object) -> None:
    python, ready = out / script / "bin" / "python", out / script / "ready"
    if not ready.exists():
        subprocess.run([OLDER_PYTHONS.get(script, sys.executable), "-m", "venv", out / script], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "--no-compile", *REQUIREMENTS[script]], check=True)
        ready.touch()
    subprocess.run([python, "-P", Path(__file__).with_name(f"{script}.py"), *map(str, arguments)], check=True)
