"""Emotion words on a map, under MDS, and among tracks (after Levy 2012, chapter 6)."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from mudsem_torch.plots import ACCENT, INK, MUTED
from mudsem_torch.plots.labels import label_points

WORDS_IN_A_CELL = 6


def plot_word_map(words: Sequence[str], cells: np.ndarray, side: int, title: str) -> Figure:
    """`cells` is each word's column and row. Words come from the commonest down."""
    figure, members = Figure(figsize=(1.25 * side + 1, side + 1), layout="constrained"), defaultdict(list)
    axes, edges = figure.subplots(), np.arange(side + 1) - 0.5
    for word, (x, y) in zip(words, cells.tolist(), strict=True):
        members[x, y].append(word)
    for (x, y), listed in members.items():
        if len(listed) > WORDS_IN_A_CELL:
            listed = [*listed[: WORDS_IN_A_CELL - 1], f"and {len(listed) - WORDS_IN_A_CELL + 1} more"]
        axes.text(
            x, y, "\n".join(listed), ha="center", va="center", fontsize=8.5, color=INK, parse_math=False
        )
    axes.set(title=title, xlabel="grid x", ylabel="grid y", xticks=range(side), yticks=range(side))
    axes.set_xticks(edges, minor=True)
    axes.set_yticks(edges, minor=True)
    axes.grid(which="minor", color=MUTED, linewidth=0.4)
    return figure


def plot_scaling(words: Sequence[str], points: np.ndarray, variance: np.ndarray, title: str) -> Figure:
    """`points` is (words, 3), and `variance` has every dimension's share."""
    figure = Figure(figsize=(15, 10), layout="constrained")
    panels = figure.subplot_mosaic("ab;cc", height_ratios=[3, 1])
    figure.suptitle(title)
    panels["c"].bar(np.arange(len(variance[:15])) + 1, variance[:15], color=INK)
    panels["c"].set(
        xlabel="dimension", ylabel="share of the variance", xticks=np.arange(len(variance[:15])) + 1
    )
    for name, other in (("a", 1), ("b", 2)):
        panels[name].scatter(points[:, 0], points[:, other], 12, ACCENT)
        panels[name].set(xlabel="dimension 1", ylabel=f"dimension {other + 1}")
        panels[name].margins(0.1)
    for name, other in (("a", 1), ("b", 2)):
        label_points(panels[name], points[:, [0, other]], words, [INK] * len(words))
    return figure


def plot_correspondence(
    words: Sequence[str], word_points: np.ndarray, tracks: np.ndarray, title: str
) -> Figure:
    figure = Figure(figsize=(9, 8), layout="constrained")
    axes = figure.subplots()
    axes.scatter(tracks[:, 0], tracks[:, -1], 8, MUTED, alpha=0.3, linewidths=0, label="track")
    axes.scatter(word_points[:, 0], word_points[:, -1], 40, ACCENT, label="word")
    axes.set(title=title, xlabel="dimension 1", ylabel="dimension 2")
    axes.legend(frameon=False)
    label_points(axes, word_points[:, [0, -1]], words, [INK] * len(words))
    return figure
