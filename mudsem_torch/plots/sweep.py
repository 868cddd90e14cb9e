"""A sweep's metric against its settings."""

import textwrap
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator


def plot_sweep(rows: Sequence[Mapping[str, Any]], settings: Sequence[str], metric: str) -> Figure:
    """One panel for k and one for scale, where they vary. A row has the settings, "mean" and "spread"."""
    varying = [name for name in settings if len({str(row[name]) for row in rows}) > 1]
    across = [name for name in ("k", "scale") if name in varying] or varying[:1] or ["model"]
    figure = Figure(figsize=(5.5 * len(across) + 1, 4.8), layout="constrained")
    for axes, name in zip(
        figure.subplots(1, len(across), sharey=True, squeeze=False)[0], across, strict=True
    ):
        lines = defaultdict(list)
        for row in rows:
            label = ", ".join(
                f"{other}={_short(row[other])}"
                for other in varying
                if other != name and row[other] is not None
            )
            lines[textwrap.fill(label, 45)].append(row)
        for number, (label, points) in enumerate(sorted(lines.items())):
            if name in ("k", "scale") and points[0][name] is None:  # such as a model with no k
                axes.axhline(points[0]["mean"], color=f"C{number}", linestyle="--", label=label)
                continue
            numeric = name in ("k", "scale")
            places, means, spreads = zip(
                *sorted(
                    (row[name] if numeric else _short(row[name]), row["mean"], row["spread"] or 0)
                    for row in points
                ),
                strict=True,
            )
            axes.errorbar(
                places,
                means,
                spreads,
                color=f"C{number}",
                marker="os^D"[number // 10 % 4],
                capsize=3,
                label=label,
            )
        if name in ("k", "scale"):
            ticks = sorted({row[name] for row in rows} - {None})
            axes.set_xscale("log" if name == "k" else "linear")
            axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
            axes.xaxis.set_minor_locator(NullLocator())
        axes.set(xlabel=name, ylabel=metric)
        axes.grid(alpha=0.25)
        if len(lines) > 1:
            axes.legend(fontsize=8, frameon=False, loc="upper center", bbox_to_anchor=(0.5, -0.14), ncols=2)
    return figure


def _short(value: object) -> str:
    """Of a path, its end."""
    text = str(value)
    return (text if len(text) <= 20 else f"…{text[-19:]}").replace("$", r"\$")
