"""Metrics of clusterings."""

import numpy as np


def mirkin(one: np.ndarray, other: np.ndarray) -> float:
    """Twice the pairs that just one of two labellings puts together (Saari 2015, study VI, Eq. 4)."""
    squares = [
        np.square(np.unique(labels, axis=0, return_counts=True)[1]).sum()
        for labels in (one, other, np.c_[one, other])
    ]
    return float(squares[0] + squares[1] - 2 * squares[2])
