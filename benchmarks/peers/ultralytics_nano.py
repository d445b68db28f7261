"""Ultralytics, in its own environment: ultralytics_nano.py COCO.pt DATA.yaml MINUTES SIDE OUT.tflite"""

import shutil
import sys
from pathlib import Path

from ultralytics import YOLO

# Its defaults take a step every 64 pictures and warm up for three epochs, which is more than these minutes hold.
FOR_A_SHORT_RUN = {"batch": 8, "nbs": 8, "warmup_epochs": 0}


def main(weights: str, data: str, minutes: str, side: str, out: str) -> None:
    model, size = YOLO(weights), int(side)
    where = {"project": Path(out).parent, "name": "training", "exist_ok": True, "plots": False, "device": "cpu"}
    model.train(data=data, time=float(minutes) / 60, imgsz=size, val=False, cache="ram", **where, **FOR_A_SHORT_RUN)
    trained = YOLO(model.trainer.last)
    shutil.move(trained.export(format="litert", quantize=8, data=data, imgsz=size, device="cpu"), out)


if __name__ == "__main__":
    main(*sys.argv[1:])
