"""Metrics of clusterings."""

import numpy as np


def mirkin(one: np.ndarray, other: np.ndarray) -> float:
    """Twice the pairs that just one of two labellings puts together (Saari 2015, study VI, Eq. 4)."""
    squares = [
        np.square(np.unique(labels, axis=0, return_counts=True)[1]).sum()
        for labels in (one, other, np.c_[one, other])
    ]
    return float(squares[0] + squares[1] - 2 * squares[2])


def hopkins(points: np.ndarray, random: np.random.Generator) -> float:
    """How clustered some points are: 0.5 for not at all, and up to 1 (Saari 2015, study II, Eq. 3).

    The artificial points take each coordinate from another real one.
    """
    from scipy.spatial import KDTree

    tree = KDTree(points)
    artificial, real = (
        tree.query(random.permuted(points, axis=0))[0].sum(),
        tree.query(points, 2)[0][:, 1].sum(),
    )
    return float(artificial / (artificial + real)) if artificial + real else 0.5
