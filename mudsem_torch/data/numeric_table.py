"""The features and ratings tables: a track, and then numbers."""

import logging
import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mudsem_torch.data.cells import FAULTS
from mudsem_torch.data.columns import ColumnNames, Schema, column_key
from mudsem_torch.data.literals import list_in
from mudsem_torch.data.measures import NumericRows, find_columns
from mudsem_torch.data.numbers import looks_numeric
from mudsem_torch.data.table import Table
from mudsem_torch.data.text import clean
from mudsem_torch.errors import MudsemError, some

MISSING = frozenset(["", "nan", "na", "n/a", "#n/a", "null", "none", "?"])
LARGEST = 1e18  # leaves room in float32 for squares
_ROW_NUMBERS = re.compile(r"Unnamed: [\d.]+|__index_level_\d+__|index|level_\d")  # what pandas calls them

log = logging.getLogger(__name__)


def read_numeric(
    kind: str, sources: Sequence[Any], names: ColumnNames, chosen: Sequence[str] | None = None
) -> list[NumericRows]:
    """Read tables that all have the `chosen` columns, or else the same columns of numbers."""
    parts: list[NumericRows] = []
    for source in sources:
        table = Table(source, Schema(kind, required=(("track",),), optional=("artist", "title")), names)
        columns, values = _numbers(table, chosen)
        if parts and (odd := sorted({*map(column_key, columns)} ^ {*map(column_key, parts[0].names)})):
            advice = ". Choose those that they share with data.scales" * (kind == "ratings")
            raise MudsemError(
                f"{table.name} and the first {kind} table differ in columns: {some(odd)}{advice}"
            )
        parts.append(NumericRows(columns, table.ids.values, table.ids.codes, values))
    return parts


def _numbers(table: Table, chosen: Sequence[str] | None) -> tuple[list[str], np.ndarray]:
    header = [clean(name) for name in table.header]
    places = [at for at in table.other_columns() if not _ROW_NUMBERS.fullmatch(header[at])]
    if chosen is not None:
        places = [places[at] for at in find_columns([header[at] for at in places], chosen, table.name)]
    names, blocks, text = [], [], []
    for at in places:
        if (vectors := _vectors(table, at)) is not None:
            names += [f"{header[at]}_{number}" for number in range(vectors.shape[1])]
            blocks.append(vectors)
        elif chosen is None and _is_text(table, at):
            text.append(header[at])
            continue
        else:
            names.append(header[at])
            blocks.append(table.numbers(at, MISSING)[:, None])
        for row in np.flatnonzero((np.abs(blocks[-1]) > LARGEST).any(1)).tolist():
            raise table.error(row, at, f"is beyond {LARGEST:g}")
        blocks[-1] = blocks[-1].astype(np.float32)
    if not names or all(np.isnan(block).all() for block in blocks):
        raise MudsemError(f"{table.name} has no column of numbers")
    if repeated := [name for name, uses in Counter(names).items() if uses > 1]:
        raise MudsemError(f"{table.name} has more than one column {some(repeated)}")
    if text := [name for name in text if name != "status"]:
        log.info("%s: leaving out the text in %s", table.name, some(text))
    return names, np.hstack(blocks)


def _is_text(table: Table, column: int) -> bool:
    """Whether words outnumber numbers. A few words among numbers are a fault, and get an error."""
    cells = pc.drop_null(table.cells(column))[:200].to_pylist()
    texts = [str(cell).strip() for cell in cells if not isinstance(cell, bool)]
    numeric = [looks_numeric(text) or text in FAULTS for text in texts if text.casefold() not in MISSING]
    return 2 * sum(numeric) < len(numeric)


def _vectors(table: Table, column: int) -> np.ndarray | None:
    """A column whose cells are whole embeddings, as real lists or as JSON."""
    cells = table.cells(column)
    try:
        if not pa.types.is_nested(cells.type):
            if not re.match(r'\s*\[\s*"?[-+.\d]', next(filter(None, map(str, cells[:200].drop_null())), "")):
                return None
            parsed = (
                list_in(cell.strip()) or cell.strip()[:1] if cell else None for cell in cells.to_pylist()
            )
            cells = pa.chunked_array([[list(map(float, cell)) if cell else None for cell in parsed]])
        lengths = pc.list_value_length(cells).fill_null(0).to_numpy()
        flat = pc.list_flatten(cells).cast(pa.float64()).to_numpy()
    except (ValueError, TypeError, pa.ArrowException):
        raise MudsemError(f"{table.name}: {table.header[column]!r} does not hold lists of numbers") from None
    for row in np.flatnonzero((lengths > 0) & (lengths < lengths.max())).tolist():
        raise table.error(row, column, f"has {lengths[row]} numbers, where others have {lengths.max()}")
    vectors = np.full((len(cells), lengths.max()), np.nan)
    vectors[lengths > 0] = flat.reshape(-1, max(lengths.max(), 1))
    return vectors
