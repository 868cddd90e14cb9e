"""An answer's rows as plain values, the same for the commands and for the server."""

from collections.abc import Iterator
from typing import Any

import pyarrow as pa


def rows_of(table: pa.Table) -> Iterator[tuple[Any, ...]]:
    """With each float32 as the short decimal that stands for it."""
    for batch in table.to_batches(1 << 16):
        columns = (
            column.cast(pa.string()).cast(pa.float64()) if column.type == pa.float32() else column
            for column in batch.columns
        )
        yield from zip(*(column.to_pylist() for column in columns), strict=True)


def records(table: pa.Table) -> Iterator[dict[str, Any]]:
    names = table.column_names
    return (dict(zip(names, row, strict=True)) for row in rows_of(table))
