"""Choosing a model's size, and estimating its score, on separate splits (Saari 2015, study I, Fig. 3)."""

from typing import NamedTuple

import numpy as np


class Estimate(NamedTuple):
    sizes: np.ndarray  # (splits,) from 1; their mean is the estimate of the best size
    scores: np.ndarray  # (splits,) their mean is the estimate of its score


def cross_index(scores: np.ndarray, size_cost: float = 0) -> Estimate:
    """`scores` is (splits, sizes), of test scores to maximise.

    Each run of half the splits chooses a size, and the other half scores that choice. A larger local maximum
    must beat a smaller by `size_cost` percent for each step in size.
    """
    splits = len(scores)
    choosing = (np.arange(splits)[:, None] - np.arange(splits)) % splits < splits // 2
    curves = choosing @ scores / (splits // 2)
    best = np.array([_best_size(curve, size_cost) for curve in curves])
    others = ~choosing @ scores / (splits - splits // 2)
    return Estimate(best + 1, others[np.arange(splits), best])


def _best_size(curve: np.ndarray, size_cost: float) -> int:
    starts = np.flatnonzero(np.r_[True, np.abs(np.diff(curve)) > 1e-12])  # a plateau counts by its start
    levels = np.r_[-np.inf, curve[starts], -np.inf]
    best, *larger = starts[(levels[1:-1] > levels[:-2]) & (levels[1:-1] > levels[2:])].tolist()
    for size in larger:
        if curve[size] > curve[best] + abs(curve[best]) * size_cost / 100 * (size - best):
            best = size
    return best
