"""The self-organising map beside XPySom, torchsom and MiniSom, on generated points."""

from collections.abc import Callable, Iterator

import numpy as np
import torch
from sklearn.metrics import pairwise_distances_argmin_min

import mudsem_torch as ms
from benchmarks.speed import Row, peak_megabytes, seconds

COLUMNS, ROWS, DIMENSIONS, EPOCHS, RADIUS = 50, 20, 40, 10, 6


def points(count: int) -> np.ndarray:
    """Two hundred clusters, whose spread falls off from one dimension to the next."""
    random = np.random.default_rng(0)
    centres = random.normal(size=(200, DIMENSIONS)) * 3 / np.arange(1, DIMENSIONS + 1) ** 0.5
    noise = random.standard_normal((count, DIMENSIONS), np.float32)
    return centres.astype(np.float32)[random.integers(200, size=count)] + 0.5 * noise


def ours(data: np.ndarray, epochs: int) -> np.ndarray:
    return ms.SelfOrganizingMap(COLUMNS * ROWS, max_passes=epochs, radius=RADIUS).fit(data).units.numpy()


def xpysom(data: np.ndarray, epochs: int) -> np.ndarray:
    from xpysom import XPySom

    som = XPySom(COLUMNS, ROWS, DIMENSIONS, sigma=2 * RADIUS, random_seed=0, xp=np)  # its sigma is twice ours
    som.train(data, epochs)
    return som.get_weights()


def torchsom(data: np.ndarray, epochs: int) -> np.ndarray:
    from torchsom import SOM

    som = SOM(COLUMNS, ROWS, DIMENSIONS, epochs=epochs, batch_size=2048, sigma=RADIUS, device="cpu")
    som.initialize_weights(torch.from_numpy(data))
    som.fit(torch.from_numpy(data), verbose=False)
    return som.weights.detach().numpy()


def minisom(data: np.ndarray, epochs: int) -> np.ndarray:
    from minisom import MiniSom

    som = MiniSom(COLUMNS, ROWS, DIMENSIONS, sigma=RADIUS, random_seed=0)
    som.train(data, epochs, use_epochs=True)
    return som.get_weights()


def one_epoch() -> Iterator[Row]:
    """50,000 points, 1000 units: a whole fit over its epochs. The slow peers run just one."""
    data = points(50_000)

    def run(fit: Callable[[np.ndarray, int], np.ndarray], epochs: int, repeats: int) -> tuple[float, float]:
        fit(data[:2000], 2)
        found = []
        time = seconds(lambda: found.append(fit(data, epochs)), repeats) / epochs
        return time, pairwise_distances_argmin_min(data, found[0].reshape(-1, DIMENSIONS).astype(np.float32))[
            1
        ].mean()

    (time, error), (their_time, their_error) = run(ours, EPOCHS, 5), run(xpysom, EPOCHS, 3)
    others = "; ".join(
        f"{name} {run(fit, 1, 1)[0]:.2f} s" for name, fit in (("torchsom", torchsom), ("MiniSom", minisom))
    )
    yield Row(
        "SOM epoch",
        time,
        "XPySom",
        their_time,
        f"quantisation error {error:.3f} against {their_error:.3f}; {others}",
        must=4,
        aim=8,
    )


def memory() -> Iterator[Row]:
    data = points(1_000_000)
    ours(data[:2000], 2)
    peak = peak_megabytes(lambda: ours(data, 2))
    yield Row("SOM on a million points, peak memory", peak, "the points", data.nbytes / 1e6, unit="MB")
