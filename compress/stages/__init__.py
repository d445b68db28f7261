"""The one pipeline, which the library and the command both run.

Stage NAME is the module of that name, with `apply(model, plan, context) -> Model`. Importing one imports TensorFlow, so
what must be known beforehand stands here.
"""

from typing import NamedTuple


class Stage(NamedTuple):
    version: int  # Raise it when the stage computes something else, and run folders redo it.
    settings: tuple[str, ...]  # those that change its result, besides the recipe, `bfloat16` and `methods`
    time: float  # its weight in sharing out the minutes


SEARCH = ("budget", "search", "shipping", "stages")  # A search scores real files, and allows for the stages to come.
STAGES = {
    "train": Stage(1, ("frozen", "backbone_rate"), 0),
    "slim": Stage(3, (*SEARCH, "distil", "second_order"), 4),
    "prune": Stage(2, (*SEARCH, "distil", "second_order", "sparsity"), 4),
    "cluster": Stage(4, (*SEARCH, "distil", "second_order", "clusters"), 1),
    "quantize": Stage(4, (*SEARCH, "distil"), 3),
}
TRAIN_SHARE = 0.65  # Fixed, so that adding or dropping a compression stage does not train the float model again.
LATER_BATCH = 2  # times the first, in train's later rounds
FURTHER_SIZE_TIME = 0.4  # what each size after the first adds to the compression stages' time
