"""The stages of a run, in order.

Stage NAME is the module of that name, with `apply(detector, bench) -> Detector`. Importing one imports TensorFlow, so
what the runner must know beforehand stands here.
"""

from typing import NamedTuple

from compress.budget.limits import QUANTIZE_TIME, SLIM_TIME


class Stage(NamedTuple):
    flags: tuple[str, ...]  # those that change its result, besides the training recipe's
    time: float  # its weight in sharing out --minutes


_FILE = ("postprocess", "licence", "max_detections", "nms_iou", "voting")  # They change the file that is scored.
BUDGETS = ("max_size", "max_drop", "max_latency", "bits", "rounding", "distil", *_FILE)
STAGES = {
    "train": Stage(("frozen", "backbone_rate"), 0),
    "slim": Stage((*BUDGETS, "speedup"), SLIM_TIME),
    "prune": Stage(("sparsity", "distil"), 4),
    "cluster": Stage(("clusters", "distil"), 1),
    "quantize": Stage(BUDGETS, QUANTIZE_TIME),
}
# Flags newer than some run folders, at the values that those ran with. There they are no part of a stage's name.
UNNAMED = {("backbone_rate", 1.0)}
TRAIN_SHARE = 0.65  # Fixed, so that adding or dropping a compression stage does not train the float model again.
