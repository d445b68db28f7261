"""What each picture adds to one precision-recall curve, so that pictures can be weighted without matching again."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(frozen=True)
class PrecisionRecall:
    """A step is a fall of the score threshold to the next hit. The tables are [steps, pictures] of what it adds."""

    objects: np.ndarray  # [pictures]
    hits: csr_array  # the detections that recall is counted by
    right: csr_array
    wrong: csr_array

    def weighted(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Hits so far, and precision, each [n, steps], for n ways [pictures, n] of counting the pictures."""
        hits, right, wrong = ((table @ weights).T.cumsum(1) for table in (self.hits, self.right, self.wrong))
        return hits, right / np.maximum(right + wrong, 1, dtype=float)


def precision_recall_of(
    objects: np.ndarray, picture: np.ndarray, place: np.ndarray, hits: np.ndarray, right: np.ndarray, wrong: np.ndarray
) -> PrecisionRecall:
    """From what each detection adds. They join the curve by rising `place`, and those of equal place join together."""
    from scipy.sparse import csr_array  # Slow to import, which commands that score nothing need not pay.

    places = np.append(np.unique(place[hits]), np.inf)  # A last step, so that there is one even with no hits.
    step = np.searchsorted(places, place)

    def table(added: np.ndarray) -> csr_array:
        at = np.flatnonzero(added * (step < len(places) - 1))
        return csr_array((added[at].astype(np.float32), (step[at], picture[at])), (len(places), len(objects)))

    return PrecisionRecall(objects, table(hits), table(right), table(wrong))


def interpolated(precision: np.ndarray) -> np.ndarray:
    """The best precision at or past each point of the last axis."""
    return np.maximum.accumulate(precision[..., ::-1], -1)[..., ::-1]
