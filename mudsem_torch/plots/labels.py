"""Words on a scatter plot that can all be read."""

import warnings
from collections.abc import Sequence
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

MOST_LABELS = 150
_SIDES = [(1, 0), (-1, 0), (0, 1), (0, -1), (1, 1), (-1, 1), (1, -1), (-1, -1)]

warnings.filterwarnings("ignore", "Glyph .* missing from font")  # tags come in every script


def label_points(axes: Axes, points: np.ndarray, words: Sequence[str], colours: Sequence[str]) -> None:
    """Put each word beside its point, where it covers no earlier word. One that finds no room is left out."""
    figure = axes.figure
    assert isinstance(figure, Figure)
    renderer = FigureCanvasAgg(figure).get_renderer()
    figure.draw_without_rendering()
    taken: list[Bbox] = []
    on_screen = axes.transData.transform(points)
    for point, word, colour in list(zip(points, words, colours, strict=True))[:MOST_LABELS]:
        label = axes.annotate(
            word, point, (0, 0), textcoords="offset points", color=colour, fontsize=9, parse_math=False
        )
        label.set_in_layout(False)
        for may_cover_points, gap, (x, y) in product((False, True), (5, 11), _SIDES):
            label.set(
                position=(gap * x, gap * y),
                ha=("center", "left", "right")[x],
                va=("center", "bottom", "top")[y],
            )
            box = label.get_window_extent(renderer).padded(1)
            clear = may_cover_points or not box.count_contains(on_screen)
            if clear and not box.count_overlaps(taken) and axes.bbox.count_contains(box.corners()) == 4:
                taken.append(box)
                break
        else:
            label.remove()
