"""Correspondence analysis (Levy 2012, section 6.4.1)."""

import numpy as np


def correspondence(table: np.ndarray, dimensions: int = 2) -> tuple[np.ndarray, np.ndarray]:
    """The principal coordinates of the rows and of the columns, whose distances are chi-squared distances.

    No row or column may be empty.
    """
    shares = table / table.sum()
    rows, columns = shares.sum(1, keepdims=True), shares.sum(0, keepdims=True)
    left, values, right = np.linalg.svd(
        (shares - rows * columns) / np.sqrt(rows * columns), full_matrices=False
    )
    return (left * values / np.sqrt(rows))[:, :dimensions], (right.T * values / np.sqrt(columns.T))[
        :, :dimensions
    ]
