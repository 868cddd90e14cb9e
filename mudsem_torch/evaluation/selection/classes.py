"""Classes from ratings (Saari 2015, study I, section VI-A)."""

from collections.abc import Sequence

import numpy as np

from mudsem_torch.data.measures import Measures, find_columns
from mudsem_torch.errors import MudsemError

LARGEST_CLASS = 100  # by default; a step costs the square of the clips


def least_ambiguous(
    ratings: Measures, usable: np.ndarray, classes: Sequence[str], per_class: int | None, fewest: int
) -> tuple[np.ndarray, np.ndarray]:
    """The rows and the classes of the clips whose highest rating most exceeds their second, as many of each.

    A class is a scale, or several joined by "+", which count by their highest. The measure is the ratio of
    the two ratings or, unless all are positive, their difference.
    """
    means = ratings.means()
    groups = [
        find_columns(ratings.names, [name] if name in ratings.names else name.split("+"), "the ratings")
        for name in classes
    ]
    values = np.column_stack([means[:, group].max(1) for group in groups])
    rows = np.flatnonzero(usable & np.isfinite(values).all(1))
    labels, (second, first) = values[rows].argmax(1), np.sort(values[rows])[:, -2:].T
    clarity = first / second if (values[rows] > 0).all() else first - second
    sizes = np.bincount(labels, minlength=len(classes))
    size = per_class or min(sizes.min(), LARGEST_CLASS)
    need = f"two halves of {fewest // 2} folds need {fewest} of each"
    if per_class and per_class < fewest:
        raise MudsemError(f"per_class is {per_class}, but {need}")
    if sizes.min() < max(size, fewest):
        raise MudsemError(
            f"class {classes[int(sizes.argmin())]!r} has {sizes.min()} clips rated highest on it, "
            f"and {f'per_class is {size}' if per_class else need}. "
            "Choose other classes, join some as in anger+fear, or lower per_class or inner_folds"
        )
    order = np.argsort(-clarity, kind="stable")
    kept = np.concatenate([order[labels[order] == label][:size] for label in range(len(classes))])
    return rows[kept], labels[kept]
