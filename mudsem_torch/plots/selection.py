"""One method of feature selection: its accuracy curves, its confusions, and the subsets that it chose."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from mudsem_torch.plots import ACCENT, INK, MUTED
from mudsem_torch.plots.labels import label_points


def plot_selection(
    title: str,
    inner: np.ndarray,
    tested: np.ndarray,
    estimate: tuple[float, float],
    classes: Sequence[str],
    confusion: np.ndarray,
    subsets: np.ndarray,
    accuracies: np.ndarray,
) -> Figure:
    """`inner` and `tested` are (splits, sizes). `subsets` is (splits, 2), each split's place on their map."""
    figure = Figure(figsize=(16, 5), layout="constrained")
    curves, matrix, places = figure.subplots(1, 3)
    figure.suptitle(title)
    sizes = np.arange(tested.shape[1]) + 1
    curves.plot(sizes, inner.mean(0), color=MUTED, label="inner cross-validation")
    curves.plot(sizes, tested.mean(0), color=INK, label="test halves")
    curves.plot(*estimate, "o", color=ACCENT, label="cross-indexing estimate")
    curves.axhline(1 / len(classes), color=MUTED, linestyle=":", label="chance")
    curves.set(xlabel="features", ylabel="accuracy", ylim=(0, 1.02))
    curves.legend(frameon=False)

    shares = confusion / confusion.sum(1, keepdims=True)
    matrix.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (row, column), share in np.ndenumerate(shares):
        matrix.text(
            column, row, f"{share:.0%}", ha="center", va="center", color="white" if share > 0.6 else INK
        )
    matrix.set_xticks(range(len(classes)), classes, parse_math=False, rotation=20)
    matrix.set_yticks(range(len(classes)), classes, parse_math=False)
    matrix.set(xlabel="predicted", ylabel="true")

    figure.colorbar(places.scatter(subsets[:, 0], subsets[:, 1], c=accuracies), label="test accuracy")
    places.set(xlabel="MDS dimension 1", ylabel="MDS dimension 2", title="each split's subset")
    places.margins(0.1)
    label_points(places, subsets, [str(split + 1) for split in range(len(subsets))], [INK] * len(subsets))
    return figure
