"""Multidimensional scaling, and Procrustes analysis. Small problems, in float64 on the CPU."""

import numpy as np


def principal_points(products: np.ndarray, dimensions: int) -> np.ndarray:
    """(n, dimensions) the points whose dot products best match the (n, n) `products`."""
    energy, axes = np.linalg.eigh(products)
    points = (axes * np.sqrt(energy.clip(0)))[:, ::-1][:, :dimensions]
    return np.pad(points, ((0, 0), (0, dimensions - points.shape[1])))


def classical_mds(distances: np.ndarray, dimensions: int) -> np.ndarray:
    """(n, dimensions) centred points for (n, n) distances."""
    squares = np.square(distances)
    return principal_points(
        (squares.mean(0) + squares.mean(1, keepdims=True) - squares - squares.mean()) / 2, dimensions
    )


def non_metric_mds(distances: np.ndarray, dimensions: int) -> tuple[np.ndarray, float]:
    """Points that keep the order of the distances, and Kruskal's Stress-1. The start is classical."""
    from sklearn.manifold import smacof

    distances = np.maximum((distances + distances.T) / 2, 1e-9)  # scikit-learn takes a zero as missing
    np.fill_diagonal(distances, 0)
    start = classical_mds(distances, dimensions)
    return smacof(
        distances, metric=False, init=start, n_components=dimensions, n_init=1, normalized_stress=True
    )


def procrustes(points: np.ndarray, anchors: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, float]:
    """Shift, turn, mirror and scale the points so that those at `anchors` come closest to `targets`.

    Also returns the share of the targets' variance that is missed. Targets may have fewer dimensions. The
    anchors then leave the other axes free, so those become the principal axes of what remains.
    """
    centre, fixed = points[anchors].mean(0), targets.shape[1]
    own, theirs = points[anchors] - centre, targets - targets.mean(0)
    left, agreement, right = np.linalg.svd(own.T @ theirs)
    turned = (points - centre) * agreement.sum() / max(np.square(own).sum(), 1e-30)
    free = turned @ left[:, fixed:]
    if free.size:
        free = free @ np.linalg.eigh(free.T @ free)[1][:, ::-1]
        free *= np.sign(np.power(free, 3).sum(0) + 1e-30)
    placed = np.c_[turned @ left[:, :fixed] @ right + targets.mean(0), free]
    return placed, float(
        1 - agreement.sum() ** 2 / max(np.square(own).sum() * np.square(theirs).sum(), 1e-30)
    )
