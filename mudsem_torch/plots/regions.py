"""One track's features, boundary function and regions (after Levy 2012, Figure 3.2)."""

import numpy as np
from matplotlib.figure import Figure

from mudsem_torch.plots import ACCENT, INK, MUTED


def plot_regions(
    title: str,
    seconds: np.ndarray,
    mfccs: np.ndarray,
    boundary_seconds: np.ndarray,
    boundary: np.ndarray,
    smoothed: np.ndarray,
    regions: list[tuple[float, float]],
) -> Figure:
    """`mfccs` is (frames, coefficients), at `seconds`. A region is its start and its end."""
    figure = Figure(figsize=(11, 5.5), layout="constrained")
    above, below = figure.subplots(2, sharex=True)
    scores = (mfccs - mfccs.mean(0)) / np.maximum(mfccs.std(0), 1e-3)
    mesh = above.pcolormesh(
        seconds, np.arange(mfccs.shape[1]), scores.T, cmap="RdBu_r", vmin=-3, vmax=3, rasterized=True
    )
    figure.colorbar(mesh, label="z-score", pad=0.01)
    above.set_title(title, parse_math=False)
    above.set(ylabel="MFCC", yticks=range(0, mfccs.shape[1], 5))

    if len(boundary):
        below.plot(boundary_seconds, boundary, color=MUTED, linewidth=0.8, label="boundary function")
        below.plot(boundary_seconds, smoothed, color=INK, label="smoothed")
        below.axhline(smoothed.mean(), color=INK, linestyle=":", label="mean")
    for number, (start, stop) in enumerate(regions):
        below.axvspan(start, stop, color=ACCENT, alpha=0.25, linewidth=0, label=None if number else "region")
    below.set(xlabel="seconds", ylabel="KL divergence from the past", ylim=(0, None))
    figure.legend(loc="outside lower center", ncols=4, frameon=False)
    return figure
