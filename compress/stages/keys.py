"""The key under which a round's result is kept."""

import hashlib
import json
from dataclasses import asdict
from typing import Any

from compress.data.fingerprints import digest_of
from compress.graph.model import Model
from compress.stages import SEARCH, STAGES
from compress.stages.plan import Plan


def key_of(stage: str, number: int, model: Model, full: Model, plan: Plan) -> str:
    """A digest of all that decides the result of a stage's round `number`, but its length."""
    version, names, _ = STAGES[stage]
    settings = asdict(plan.settings)
    if stage in ("prune", "cluster") and not plan.settings.second_order:
        names = tuple(name for name in names if name not in SEARCH)
    pictures = [plan.train, plan.tune] if "search" in names or number else [plan.train]
    rounds = len(plan.settings.lengths("slim")) if stage == "quantize" and "slim" in settings["stages"] else 0
    own = [settings[name] for name in (*names, "bfloat16", "methods")]
    own += [plan.teacher.digest] if plan.teacher and stage == "train" else []
    own += plan.other_inputs(model) if stage == "slim" and not number else []
    return digest(
        version,
        number,
        model.digest,
        full.digest,
        [digest_of(each.samples) for each in pictures],
        asdict(plan.recipe),
        own,
        rounds,
    )


def digest(*parts: Any) -> str:
    return hashlib.sha1(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:12]
