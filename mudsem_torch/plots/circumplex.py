"""Mood words on the plane of valence and arousal."""

from collections.abc import Container, Sequence

import numpy as np
from matplotlib.figure import Figure

from mudsem_torch.plots import ACCENT, INK, MUTED
from mudsem_torch.plots.labels import label_points


def plot_circumplex(
    terms: Sequence[str],
    points: np.ndarray,
    uses: np.ndarray,
    anchors: Container[str],
    title: str,
) -> Figure:
    """`points` is (terms, 2), and `uses` counts each term's tracks."""
    figure = Figure(figsize=(9.5, 9.5), layout="constrained")
    axes = figure.subplots()
    anchored, sizes = np.array([term in anchors for term in terms]), 8 + 140 * np.sqrt(uses / uses.max())
    for group, colour, label in (
        (anchored, ACCENT, "anchor word"),
        (~anchored, INK, "other word (area: use)"),
    ):
        axes.scatter(
            points[group, 0], points[group, 1], sizes[group], colour, alpha=0.45, linewidths=0, label=label
        )
    axes.margins(0.1)
    axes.set(xlabel="valence", ylabel="arousal", title=title)
    axes.set_aspect("equal", "datalim")
    axes.axhline(color=MUTED, linewidth=0.5)
    axes.axvline(color=MUTED, linewidth=0.5)
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    order = np.argsort(-uses, kind="stable")
    label_points(
        axes, points[order], [terms[at] for at in order], [ACCENT if anchored[at] else INK for at in order]
    )
    return figure
