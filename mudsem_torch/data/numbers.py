"""Numbers as spreadsheets write them: decimal commas, separators between thousands, and percentages."""

import math
import re
import unicodedata
from collections.abc import Callable, Sequence

import numpy as np

from mudsem_torch.errors import MudsemError

_DIGITS = r"[+-]?(?:\d+|[1-9]\d{{0,2}}(?:[{group}]\d{{3}})+)?(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?"
_STYLES = {
    mark: (re.compile(_DIGITS.format(mark=mark, group=group)), str.maketrans(mark, ".", group))
    for mark, group in [(".", ", '’"), (",", ". '’")]
}


def parse_numbers(
    cells: Sequence[str], point_is_decimal: bool, fail: Callable[[int, str], MudsemError]
) -> np.ndarray:
    """Read a column's cells in the one style that fits them all. Blank cells become NaN.

    "1,234" fits both styles with different values. Unless another cell settles it, that is an error; so is
    "1.234", except where `point_is_decimal` says that the file's form rules a decimal comma out.
    """
    point, comma = (np.array([_parse(cell, mark) for cell in cells], dtype=np.float64) for mark in ".,")
    blank = np.array([not cell for cell in cells], dtype=bool)
    not_point, not_comma = ~np.isfinite(point) & ~blank, ~np.isfinite(comma) & ~blank
    for at in np.flatnonzero(not_point & not_comma).tolist():
        raise fail(at, "is not a number")
    if not_point.any() and not_comma.any():
        raise fail(
            int(not_point.argmax()), f"has a decimal comma, but {cells[not_comma.argmax()]!r} has a point"
        )
    if not_point.any() or not_comma.any():
        return comma if not_point.any() else point
    for at in np.flatnonzero((point != comma) & ~blank).tolist():
        if "," in cells[at] or not point_is_decimal:
            low, high = sorted([point[at], comma[at]], key=abs)
            raise fail(at, f"could be {low:g} or {high:g}. Save the column without thousands separators")
    return point


def looks_numeric(cell: str) -> bool:
    return any(math.isfinite(_parse(cell, mark)) for mark in _STYLES)


def _parse(cell: str, mark: str) -> float:
    pattern, table = _STYLES[mark]
    cell = unicodedata.normalize("NFKC", cell).replace("\u2212", "-")
    if negative := re.fullmatch(r"\((.+)\)|(.+)-", cell):  # as accountants write it
        cell = f"-{negative[1] or negative[2]}"
    cell, unit = (cell[:-1].rstrip(), 100) if cell.endswith("%") else (cell, 1)
    try:
        return float(cell.translate(table)) / unit if pattern.fullmatch(cell) else math.nan
    except ValueError:
        return math.nan
