"""Flags of `squeezedet compare`."""

from dataclasses import dataclass
from pathlib import Path

from flags import values
from flags.evaluate import ScoringFlags
from flags.parsing import flag


@dataclass(frozen=True)
class CompareFlags(ScoringFlags):
    out: Path | None = flag(None, values.path, "A folder to gather the models in, with a report and its chart.")
    chosen: str | None = flag(None, str, "The name of the model that the report opens with.")
