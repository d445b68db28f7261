"""Anchor shapes fitted to a data set."""

import numpy as np

from compress.data.boxes import iou


def shape_iou(sizes: np.ndarray, anchors: np.ndarray) -> np.ndarray:
    """IoU [n, k] of sizes [n, 2] and anchors [k, 2] when they share a centre."""
    return iou(np.pad(sizes, ((0, 0), (2, 0)))[:, None], np.pad(anchors, ((0, 0), (2, 0))))


def fit_anchors(sizes: np.ndarray, count: int) -> tuple[tuple[float, float], ...]:
    """k-means on box sizes [n, 2] with IoU as the nearness (Redmon and Farhadi 2017), smallest first."""
    rng = np.random.default_rng(0)
    sizes = np.maximum(rng.permutation(sizes)[:5000], 1.0)
    tries = []
    for _ in range(5):
        anchors = rng.choice(sizes, count, replace=len(sizes) < count)
        for _ in range(25):
            nearest = shape_iou(sizes, anchors).argmax(1)
            for k in np.unique(nearest):
                anchors[k] = np.exp(np.log(sizes[nearest == k]).mean(0))
        tries.append(anchors)
    best = max(tries, key=lambda anchors: shape_iou(sizes, anchors).max(1).mean())
    return tuple((float(round(w)), float(round(h))) for w, h in best[np.argsort(best.prod(1))])
