"""How well predictions follow ratings."""

import numpy as np


def pearson(one: np.ndarray, other: np.ndarray) -> float:
    """Zero if either is constant."""
    if np.ptp(one) == 0 or np.ptp(other) == 0:
        return 0.0
    return float(np.corrcoef(one, other)[0, 1])


def spearman(one: np.ndarray, other: np.ndarray) -> float:
    return pearson(_ranks(one), _ranks(other))


def r_squared(predicted: np.ndarray, true: np.ndarray) -> float:
    """The usual one: the share of the variance that is explained, which can be negative."""
    return float(1 - np.mean(np.square(predicted - true)) / np.var(true))


def _ranks(values: np.ndarray) -> np.ndarray:
    """Ties share their mean rank."""
    _, groups, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return (sizes.cumsum() - sizes / 2)[groups]
