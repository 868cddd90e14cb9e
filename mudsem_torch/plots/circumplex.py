"""Mood words on the plane of valence and arousal."""

from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from mudsem_torch.plots import ACCENT, INK, MUTED
from mudsem_torch.plots.labels import label_points


def plot_circumplex(
    terms: Sequence[str],
    points: np.ndarray,
    uses: np.ndarray,
    anchors: Mapping[str, Sequence[float]],
    title: str,
) -> Figure:
    """`points` is (terms, 2), `uses` counts each term's tracks, and `anchors` has the reference's own points."""
    figure = Figure(figsize=(9.5, 9.5), layout="constrained")
    axes = figure.subplots()
    anchored, sizes = np.array([term in anchors for term in terms]), 8 + 140 * np.sqrt(uses / uses.max())
    reference = np.array([anchors[term] for term in terms if term in anchors])
    for own, theirs in zip(points[anchored], reference, strict=True):
        axes.plot(*np.c_[own, theirs], color=MUTED, linewidth=0.5, alpha=0.5, zorder=1)
    axes.scatter(*reference.T, s=20, c="white", edgecolors=MUTED, label="its place in the reference")
    axes.scatter(
        *points[anchored].T, s=sizes[anchored], c=ACCENT, alpha=0.7, linewidths=0, label="anchor word"
    )
    axes.scatter(
        *points[~anchored].T,
        s=sizes[~anchored],
        c=INK,
        alpha=0.45,
        linewidths=0,
        label="other word (area: use)",
    )
    reach = 1.15 * max(np.abs(points).max(), 0.5)
    axes.set(
        xlabel="valence",
        ylabel="arousal",
        xlim=(-reach, reach),
        ylim=(-reach, reach),
        aspect="equal",
        title=title,
    )
    axes.axhline(color=MUTED, linewidth=0.5)
    axes.axvline(color=MUTED, linewidth=0.5)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    order = np.argsort(-uses, kind="stable")
    label_points(
        axes, points[order], [terms[at] for at in order], [ACCENT if anchored[at] else INK for at in order]
    )
    return figure
