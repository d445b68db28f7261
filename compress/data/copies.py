"""Which pictures are copies of each other: identical files, Roboflow's siblings, and near-duplicates.

Near-duplicates are judged on thumbnails scaled to a mean of 0 and a deviation of 1, as they are or flipped. Their
distance is the larger of the RMS difference and a share of the largest one, so that an object which is in one picture
and not in the other tells them apart however alike the backgrounds are.
"""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from compress.data.dataset import Sample
from compress.data.fingerprints import SIDE, source_name

NEAR = 0.3  # the distance of a view that has moved by a fiftieth of its width
_NEXT_FRAME = 0.6  # that of one that has moved by a twentieth, which counts between files numbered in sequence
_USUAL_DETAIL = 0.5  # A plainer picture, such as one shape on a blank ground, is too easily like another by chance.
SAME = 0.03  # the distance of a picture from itself, encoded again or resized
_PEAK_SHARE = 0.3
_MOST_COLOUR_SHIFT = 16  # levels of Cb or Cr
# Where all pictures are alike, as from a fixed camera, a copy must be much nearer than a picture's nearest fifth are.
_USUAL_RANK, _USUAL_SHARE, _REFERENCES = 0.2, 0.35, 256
_NEXT_FRAME_SHARE = 0.5
_CANDIDATES = 8
_FREQUENCIES = 4  # along each side, by which candidates are looked up
_BATCH = 4096


def copies_among(
    prints: np.ndarray, others: np.ndarray, within: float = NEAR, like: np.ndarray | None = None
) -> np.ndarray:
    """Whether each of `prints` is a copy of any of `others`. With `within` 0, pixels are not compared.

    `like` is the set that tells how alike pictures usually are: by default, both of these.
    """
    copied = np.isin(prints["content"], others["content"]) | np.isin(prints["source"], others["source"])
    if within and len(prints) and len(others):
        references = _references(np.concatenate([prints, others]) if like is None else like)
        copied[_near_pairs(prints, _distinct(others), within, references)[0]] = True
    return copied


def all_links(samples: Sequence[Sample], prints: np.ndarray) -> np.ndarray:
    """`links` and `next_frames` together."""
    return np.concatenate([links(prints), next_frames(samples, prints)], 1)


def links(prints: np.ndarray, within: float = NEAR) -> np.ndarray:
    """Pairs of copies, as indices [2, n]: enough of them to join each picture to all its copies."""
    pairs = []
    for key in ("source", "content"):
        _, first, inverse = np.unique(prints[key], return_index=True, return_inverse=True)
        pairs.append(np.stack([np.arange(len(prints)), first[inverse]]))
    if within and len(prints):
        pairs.append(first[_near_pairs(prints[first], prints[first], within, _references(prints))])
    joined = np.concatenate(pairs, 1)
    return joined[:, joined[0] != joined[1]]


def next_frames(samples: Sequence[Sample], prints: np.ndarray) -> np.ndarray:
    """Pairs [2, n] of files that are numbered one after the other, and show nearly the same view."""
    names = [re.split(r"([0-9]+)", source_name(sample.path) or sample.path.stem) for sample in samples]
    keys = [(name[::2], list(map(int, name[1::2]))) for name in names]
    pairs = []
    # By folder, for videos whose frames have the same names; and across folders, for one video dealt into splits.
    for order in ([(sample.path.parts[:-1], key) for sample, key in zip(samples, keys, strict=True)], keys):
        ranked = sorted(range(len(samples)), key=order.__getitem__)
        pairs += [(one, other) for one, other in pairwise(ranked) if keys[one][0] == keys[other][0] and keys[one][1]]
    candidates = np.unique(np.array(pairs, int).reshape(-1, 2), axis=0).T
    references, close = _references(prints), [np.empty(0, bool)]
    for start in range(0, candidates.shape[1], _BATCH):
        ours, theirs = prints[candidates[:, start : start + _BATCH]]
        grey = _standardised(ours)
        radius = np.minimum(_NEXT_FRAME_SHARE * _usual_distance(grey, references), _NEXT_FRAME)
        close.append((_distance(ours, theirs, flips=False) <= radius) & grey.any((1, 2)))
    return candidates[:, np.concatenate(close)]


def groups(count: int, pairs: np.ndarray) -> np.ndarray:
    """A number for each of `count` pictures, shared by those that `pairs` join directly or through others."""
    from scipy.sparse import coo_array, csgraph  # Slow to import, and most commands do without it.

    graph = coo_array((np.ones(pairs.shape[1], bool), tuple(pairs)), (count, count))
    return csgraph.connected_components(graph, directed=False)[1]


def _distinct(prints: np.ndarray) -> np.ndarray:
    """One for each content, in the order of their hashes."""
    return prints[np.unique(prints["content"], return_index=True)[1]]


def _references(prints: np.ndarray) -> np.ndarray:
    """The thumbnails of a fair sample."""
    return _standardised(_distinct(prints)[:_REFERENCES])


def _near_pairs(prints: np.ndarray, others: np.ndarray, within: float, references: np.ndarray) -> np.ndarray:
    """Indices [2, n] into `prints` and `others`. A k-d tree proposes candidates, and whole thumbnails decide."""
    from scipy.spatial import KDTree

    pairs = []
    spectra = [_spectrum(_standardised(others[start : start + _BATCH])) for start in range(0, len(others), _BATCH)]
    tree = KDTree(np.concatenate(spectra), leafsize=64)
    for start in range(0, len(prints), _BATCH):
        batch = prints[start : start + _BATCH]
        grey = _standardised(batch)
        radius = np.clip(NEAR * (_detail(grey) / _USUAL_DETAIL) ** 2, SAME, within)
        if len(references) > _CANDIDATES:
            radius = np.minimum(radius, _USUAL_SHARE * _usual_distance(grey, references))
        else:  # Too few to tell what is usual.
            radius = np.clip(_USUAL_SHARE * _usual_distance(grey, references), SAME, radius)
        bounds, nearest = tree.query(_spectrum(grey), _CANDIDATES, eps=1, distance_upper_bound=within)
        rows, columns = np.nonzero((bounds <= np.maximum(radius, SAME)[:, None]) & (_detail(grey) > 0)[:, None])
        candidates = nearest[rows, columns]
        close = _distance(batch[rows], others[candidates]) <= radius[rows]
        pairs.append(np.stack([start + rows[close], candidates[close]]))
    return np.concatenate(pairs, 1)


def _standardised(prints: np.ndarray) -> np.ndarray:
    """[n, SIDE, SIDE]. A blank picture is all zeros: it has nothing to be recognised by."""
    grey = prints["grey"].astype(np.float32)
    deviation = grey.std((1, 2), keepdims=True)
    return (grey - grey.mean((1, 2), keepdims=True)) / np.where(deviation < 0.5, np.inf, deviation)


def _detail(grey: np.ndarray) -> np.ndarray:
    """About the share of each thumbnail that has edges: the participation ratio of its gradients."""
    slopes = np.hypot(np.diff(grey, axis=1)[:, :, 1:], np.diff(grey, axis=2)[:, 1:])
    return slopes.mean((1, 2)) ** 2 / ((slopes**2).mean((1, 2)) + 1e-9)


def _spectrum(grey: np.ndarray) -> np.ndarray:
    """The sizes of the lowest DCT coefficients. Flips leave them alone, and they are no further apart than `grey`."""
    basis = np.cos(np.pi / SIDE * np.outer(np.arange(_FREQUENCIES), np.arange(SIDE) + 0.5)).astype(np.float32)
    basis /= np.linalg.norm(basis, axis=1, keepdims=True)
    return np.abs(basis @ grey @ basis.T).reshape(len(grey), -1)[:, 1:] / SIDE


def _usual_distance(grey: np.ndarray, references: np.ndarray) -> np.ndarray:
    """The RMS difference from each picture to the edge of the nearest fifth of the set."""
    ours, theirs = grey.reshape(len(grey), -1), references.reshape(len(references), -1)
    squares = (ours**2).mean(1)[:, None] + (theirs**2).mean(1) - 2 * ours @ theirs.T / SIDE**2
    rank = min(max(_CANDIDATES, int(_USUAL_RANK * len(theirs))), len(theirs) - 1)
    return np.sqrt(np.partition(squares, rank, axis=1)[:, rank].clip(0))


def _distance(ours: np.ndarray, theirs: np.ndarray, flips: bool = True) -> np.ndarray:
    """Between pairs of fingerprints, by the flip that fits best. Infinite if their colours differ."""
    grey, other = _standardised(ours), _standardised(theirs)
    colour, other_colour = ours["colour"].astype(np.int16) - 128, theirs["colour"].astype(np.int16) - 128
    either_grey = (np.abs(colour).max((1, 2, 3)) < 2) | (np.abs(other_colour).max((1, 2, 3)) < 2)
    best = np.full(len(ours), np.inf)
    for axes in ((), (-1,), (-2,), (-1, -2)) if flips else ((),):
        difference = np.abs(grey - np.flip(other, axes))
        distance = np.maximum(np.sqrt((difference**2).mean((1, 2))), _PEAK_SHARE * difference.max((1, 2)))
        levels = np.abs(ours["grey"].astype(np.int16) - np.flip(theirs["grey"], axes)).max((1, 2))
        distance = np.where(levels > 1, distance, 0)  # Rounding alone tells no pictures apart.
        same_colours = np.abs(colour - np.flip(other_colour, axes)).max((1, 2, 3)) <= _MOST_COLOUR_SHIFT
        best = np.where(same_colours | either_grey, np.minimum(best, distance), best)
    return best
