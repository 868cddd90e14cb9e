"""The one reader of users' tables: our columns, as clean text or numbers, with errors that give the line."""

import os
from collections.abc import Container, Iterator, Sequence
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mudsem_torch.data.cells import FENCE, unguard_formula
from mudsem_torch.data.columns import ColumnNames, Schema
from mudsem_torch.data.formats import read_cells
from mudsem_torch.data.numbers import parse_numbers
from mudsem_torch.data.text import clean
from mudsem_torch.errors import MudsemError

SUMMARIES = ("total", "totals", "grand total", "sum", "average", "mean")


class Coded(NamedTuple):
    """A column of text as its values and each row's index into them, so each is handled only once."""

    values: list[str]
    codes: np.ndarray

    def where(self, flags: Sequence[bool]) -> np.ndarray:
        """(rows,) a flag for each value, as a flag for each row."""
        return np.array(flags, dtype=bool)[self.codes] if any(flags) else np.zeros(len(self.codes), bool)

    def at(self, rows: np.ndarray) -> Iterator[str]:
        return map(self.values.__getitem__, self.codes[rows].tolist())

    def blank(self) -> np.ndarray:
        return self.where([not value for value in self.values])


class Table:
    """A user's table, less its blank rows and repeated headers. Columns go by our names, or by position."""

    def __init__(self, source: Any, schema: Schema, names: ColumnNames) -> None:
        def rate(header: Sequence[str]) -> tuple[int, ...]:
            found = len(names.candidates(header, schema))
            return -len(names.missing(header, schema)), found, min(sum(map(bool, header)), 2)

        if isinstance(source, str | os.PathLike):
            source = Path(source).expanduser()
        self.name = str(source) if isinstance(source, Path) else "the data frame"
        self._cells = read_cells(source, rate, lambda header, where: names.match(header, schema, where))
        self.header = self._cells.header
        self.positions = names.match(self.header, schema, self.name)
        self._rows: np.ndarray | None = None  # the rows that count, if not all do
        self._key = schema.required[0][0]
        self.ids = self._drop_empty_rows()

    def __contains__(self, column: str) -> bool:
        return column in self.positions

    def other_columns(self) -> list[int]:
        """The positions of the named columns that are not ours."""
        return [
            at for at, name in enumerate(self.header) if name.strip() and at not in self.positions.values()
        ]

    def cells(self, column: str | int) -> pa.ChunkedArray:
        cells = self._cells.columns[self._position(column)]
        return cells if self._rows is None else cells.take(self._rows)

    def text(self, column: str | int) -> Coded:
        coded = self._code(column)
        if (broken := coded.where(list(map(self._cells.swallows_rows, coded.values)))).any():
            raise self.error(int(broken.argmax()), column, "runs over several lines. Is a quote left open?")
        return coded

    def numbers(self, column: str | int, missing: Container[str] = ()) -> np.ndarray:
        """(rows,) float64, with NaN for blank cells and for those, in lower case, that mean `missing`."""
        cells = self.cells(column)
        if self._cells.point_is_decimal:
            try:
                numbers = _converted(cells, pa.float64()).to_numpy()
                if np.isfinite(numbers).sum() == len(cells) - cells.null_count:
                    return numbers
            except pa.ArrowException:
                pass  # not all plain numbers: look at them one by one
        values, codes = self._code(column)
        values = ["" if value.casefold() in missing else value for value in values]

        def fail(value: int, problem: str) -> MudsemError:
            return self.error(int((codes == value).argmax()), column, problem)

        return parse_numbers(values, self._cells.point_is_decimal, fail)[codes]

    def error(self, row: int, column: str | int, problem: str) -> MudsemError:
        """An error about one cell, with its file, line, column and value."""
        value = self.cells(column)[int(row)].as_py()
        name = self.header[self._position(column)].strip()
        return MudsemError(f"{self.place(row)}: {name} {str(value)[:60]!r} {problem}")

    def place(self, row: int) -> str:
        return self._cells.place(int(row if self._rows is None else self._rows[row]))

    def _position(self, column: str | int) -> int:
        return self.positions[column] if isinstance(column, str) else column

    def _code(self, column: str | int) -> Coded:
        cells = self.cells(column)
        try:
            if not pa.types.is_dictionary(cells.type) or cells.null_count:
                cells = pc.dictionary_encode(_converted(cells, pa.large_string()).fill_null(""))
            encoded = cells.combine_chunks()
            texts = encoded.dictionary.cast(pa.large_string()).to_pylist()
        except (pa.ArrowInvalid, pa.ArrowNotImplementedError, pa.ArrowTypeError):
            raise self.error(0, column, "is neither text nor a number") from None
        codes, used = encoded.indices.to_numpy(), np.zeros(len(texts), bool)
        used[codes] = True
        if not used.all():  # as in a data frame's categories, or when rows are skipped
            texts, codes = list(compress(texts, used)), (used.cumsum(dtype=np.int32) - 1)[codes]
        return Coded([unguard_formula(clean(text)) for text in texts], codes)

    def _drop_empty_rows(self) -> Coded:
        """Find the rows that count, and return their ids."""
        tracks = self.text(self._key)
        blank, skipped = tracks.blank(), np.zeros(len(tracks.codes), dtype=bool)
        heading = clean(self.header[self.positions[self._key]])
        header = [name.strip() for name in self.header]
        suspect = blank | tracks.where([value in (heading, FENCE) for value in tracks.values])
        for row in np.flatnonzero(suspect).tolist():
            texts = self._texts(row)
            skipped[row] = "".join(texts) in ("", FENCE) or (len(texts) > 1 and texts == header)
            if blank[row] and not skipped[row]:
                raise MudsemError(
                    f"{self.place(row)}: the row has no {self._key}{' id' * (self._key == 'track')}"
                )
        if skipped.all():
            raise MudsemError(f"{self.name} has a header but no rows")
        self._refuse_summary(len(skipped) - 1 - int(skipped[::-1].argmin()))
        if not skipped.any():
            return tracks
        self._rows = np.flatnonzero(~skipped)
        return self.text(self._key)

    def _refuse_summary(self, last_row: int) -> None:
        others = self._texts(last_row)
        name = others.pop(self.positions[self._key]).casefold().rstrip(":")
        if name in SUMMARIES and others and not any(text[:1].isalpha() for text in others):
            raise self.error(
                last_row, self._key, "looks like a summary row. Delete it, or move a real track up"
            )

    def _texts(self, row: int) -> list[str]:
        cells = (column[row].as_py() for column in self._cells.columns)
        return ["" if cell is None else str(cell).strip() for cell in cells]


def _converted(cells: pa.ChunkedArray, kind: pa.DataType) -> pa.ChunkedArray:
    """Coded cells are converted once for each value."""
    if pa.types.is_dictionary(cells.type):
        return pa.chunked_array(
            [part.dictionary.cast(kind, safe=False).take(part.indices) for part in cells.chunks], kind
        )
    return cells.cast(kind, safe=False)
