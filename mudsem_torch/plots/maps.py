"""A value for each unit of a self-organising map."""

import numpy as np
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure


def plot_units(positions: np.ndarray, hexagonal: bool, values: np.ndarray, title: str, label: str) -> Figure:
    """`positions` is (units, 2), with neighbours 1 apart."""
    corners, radius = (6, 3**-0.5) if hexagonal else (4, 2**-0.5)
    angles = (np.arange(corners) + 0.5) * 2 * np.pi / corners
    cells = positions[:, None] + radius * np.c_[np.cos(angles), np.sin(angles)]
    figure = Figure(figsize=(10, 4.2), layout="constrained")
    axes = figure.subplots()
    tiles = PolyCollection(list(cells), array=values, cmap="viridis", edgecolors="face")
    axes.add_collection(tiles)
    axes.set(title=title, aspect="equal", xlabel="grid x", ylabel="grid y")
    axes.margins(0)
    figure.colorbar(tiles, label=label, pad=0.01)
    return figure
