"""Parting pictures in two, so that none changes side when others come or go, and no copies are parted.

Each picture's side follows from its own hash and from nothing else. Where copies fall on both sides, one side keeps its
pictures and the rest sit out. So other pictures decide only whether a picture is used, and never where.
"""

import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from compress.data.copies import NEAR, SAME, all_links, copies_among, groups, links
from compress.data.dataset import Dataset, Sample
from compress.data.fingerprints import fingerprints

_LARGEST_GROUP = 1 / 3  # of the pictures. A larger one is a long video or a chain of look-alikes, and may be cut.
_LEAST_GROUP = 16  # pictures, in a group that is cut


class Draw(NamedTuple):
    rest: tuple[Sample, ...]
    drawn: tuple[Sample, ...]  # in an order of their own, which others' coming and going does not disturb
    borrowed: bool  # The hashes left a side with no objects, so a group was moved there.


def draw(
    data: Dataset,
    samples: Sequence[Sample],
    share: float,
    purpose: str,
    fixed: Mapping[str, bool],
    bridges: Sequence[Sample] = (),
) -> Draw:
    """About `share` of the samples, and the rest.

    `fixed` says of some ids whether they are among the drawn. `bridges` are on neither side, but still join copies.
    """
    count, samples = len(samples), [*samples, *bridges]
    active, prints = np.arange(len(samples)) < count, fingerprints(samples, strict=False)
    lots = _lots(prints["source"], purpose)
    pinned = np.array([sample.id in fixed for sample in samples], bool) & active
    order = np.lexsort((prints["content"], _lots(prints["source"], f"{purpose} order"), ~pinned, ~active))[:count]
    own = np.array([fixed.get(sample.id, lot < share) for sample, lot in zip(samples, lots, strict=True)], bool)
    useful = np.array([data.has_objects([sample]) for sample in samples], bool) & active
    for within in (0,) if data.is_kitti else (NEAR, SAME):  # The second is for a set that is all one scene.
        pairs = all_links(samples, prints) if within == NEAR else links(prints, within)
        group = groups(len(samples), pairs)
        large = (np.bincount(group) > max(_LARGEST_GROUP * len(samples), _LEAST_GROUP))[group]
        side, used = own.copy(), _used(own, pinned, order, group, large, pairs)
        loose = large & used & ~side & ~pinned  # `pairs` has only each picture's nearest copies.
        used[loose] = ~copies_among(prints[loose], prints[large & used & side], within, like=prints)
        for wanted in (True, False):
            if not (useful & used & (side == wanted)).any():
                moved = active & _spare_group(group, useful, useful & used, pinned, lots if wanted else -lots)
                side[moved], used[moved] = wanted, True
        if len(set(side[useful & used])) == 2:
            break
    drawn = [samples[i] for i in np.argsort(lots, kind="stable") if used[i] and side[i]]
    return Draw(tuple(compress(samples, used & ~side)), tuple(drawn), bool((side != own).any()))


def _lots(sources: np.ndarray, purpose: str) -> np.ndarray:
    """A number from 0 to 1 for each."""
    hashes = (hashlib.sha1(f"{purpose} {source}".encode()).digest()[:6] for source in sources.tolist())
    return np.array([int.from_bytes(each) / 2**48 for each in hashes])


def _used(
    side: np.ndarray, pinned: np.ndarray, order: np.ndarray, group: np.ndarray, large: np.ndarray, pairs: np.ndarray
) -> np.ndarray:
    """Who takes part. A group goes to the side of its first in `order`; in one too large, only direct copies yield."""
    used, group_sides = pinned.copy(), dict[int, bool]()
    for i in order[~large[order]].tolist():
        used[i] |= group_sides.setdefault(group[i], side[i]) == side[i]
    rivals = defaultdict(list)
    for one, other in pairs[:, large[pairs[0]] & (side[pairs[0]] != side[pairs[1]])].T.tolist():
        rivals[one].append(other)
        rivals[other].append(one)
    for i in order[(large & ~pinned)[order]].tolist():
        used[i] = not used[rivals[i]].any()
    return used


def _spare_group(
    group: np.ndarray, useful: np.ndarray, serving: np.ndarray, pinned: np.ndarray, lots: np.ndarray
) -> np.ndarray:
    """The members of the group with objects and the least lot, unless it is the only one `serving` the other side."""
    sizes, held = np.bincount(group), np.bincount(group, pinned) > 0
    for i in np.lexsort((lots, sizes[group] > len(group) / 2, held[group])):
        if useful[i] and (serving & (group != group[i])).any():
            return group == group[i]
    return np.zeros(len(group), bool)
