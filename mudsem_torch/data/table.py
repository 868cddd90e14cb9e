"""The one reader of users' tables: our columns, as clean text or numbers, with errors that give the line."""

import os
import re
from collections.abc import Container, Iterator, Sequence
from contextlib import suppress
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from mudsem_torch.data.cells import FAULTS, FENCE, unguard_formula
from mudsem_torch.data.columns import ColumnNames, Schema, column_key
from mudsem_torch.data.formats import read_cells
from mudsem_torch.data.numbers import parse_numbers
from mudsem_torch.data.text import clean
from mudsem_torch.errors import MudsemError

SUMMARIES = (
    "total",
    "totals",
    "grand total",
    "sum",
    "average",
    "mean",
    "median",
    "sd",
    "std",
    "stdev",
    "all",
)
# A row that is blank, or Markdown's, or DOS's end of file.
_NOTHING = re.compile(rf"{FENCE}|\x1a?|[-: ]{{3,}}")


class Coded(NamedTuple):
    """A column of text as its values and each row's index into them, so each is handled only once."""

    values: list[str]
    codes: np.ndarray

    def where(self, flags: Sequence[bool]) -> np.ndarray:
        """(rows,) a flag for each value, as a flag for each row."""
        return np.array(flags, dtype=bool)[self.codes] if any(flags) else np.zeros(len(self.codes), bool)

    def at(self, rows: np.ndarray | slice) -> Iterator[str]:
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
        self._cells = read_cells(
            source, schema.kind, rate, lambda header, where: names.match(header, schema, where)
        )
        self.header = self._cells.header
        self.positions = names.match(self.header, schema, self.name)
        self._rows: np.ndarray | None = None  # the rows that count, if not all do
        self._key = schema.required[0][0]
        self._refuse_open_quotes()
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

    def text(self, column: str, faults_are_blank: bool = False) -> Coded:
        coded = self._code(column)
        faults = () if self._cells.by_program else FAULTS
        if (faulty := coded.where([value in faults for value in coded.values])).any():
            if not faults_are_blank:
                raise self.error(int(faulty.argmax()), column, "is a spreadsheet's error")
            return Coded(["" if value in FAULTS else value for value in coded.values], coded.codes)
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
            if pa.types.is_floating(cells.type):  # pandas makes floats of ids when one is missing
                with suppress(pa.ArrowInvalid):
                    cells = cells.cast(pa.int64())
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
        values = map(clean, texts)
        return Coded(list(values if self._cells.by_program else map(unguard_formula, values)), codes)

    def _refuse_open_quotes(self) -> None:
        """In any column, one would swallow the rows below it."""
        for at, column in enumerate(self._cells.columns if self._cells.separator else ()):
            texts = (getattr(chunk, "dictionary", chunk) for chunk in column.chunks)
            for chunk in (
                chunk
                for chunk in texts
                if np.frombuffer(chunk.buffers()[2] or b"", "u1").min(initial=99) < 14
            ):
                for cell in chunk.filter(pc.match_substring_regex(chunk, "[\r\n]")).to_pylist():
                    if self._cells.swallows_rows(cell, at, used=at in self.positions.values()):
                        row = pc.index(_converted(column, pa.string()), cell).as_py()
                        raise self.error(row, at, "runs over several lines. Is a quote left open?")

    def _drop_empty_rows(self) -> Coded:
        """Find the rows that count, and return their ids."""
        tracks = self.text(self._key)
        blank, skipped = tracks.blank(), np.zeros(len(tracks.codes), dtype=bool)
        header = [column_key(name) for name in self.header]
        named = {
            form
            for name in map(clean, self.header)
            for form in (name.lower(), name.title(), name.upper(), name)
        }
        suspect = tracks.where([value in named or not value.strip("`-: \x1a") for value in tracks.values])
        for row in np.flatnonzero(suspect).tolist():
            texts = self._texts(row)
            keys = list(map(column_key, texts)) if len(texts) > 1 else []
            skipped[row] = bool(_NOTHING.fullmatch("".join(texts))) or keys == header
            if not skipped[row] and sorted(keys) == sorted(header):
                raise MudsemError(f"{self.place(row)}: a second header, with the columns in another order")
            if blank[row] and not skipped[row]:
                raise MudsemError(
                    f"{self.place(row)}: the row has no {self._key}{' id' * (self._key == 'track')}"
                )
        if skipped.all():
            raise MudsemError(f"{self.name} has a header but no rows")
        if self._key == "track" and not self._cells.by_program:
            self._refuse_summary(len(skipped) - int(skipped[::-1].argmin()))
        if not skipped.any():
            return tracks
        self._rows = np.flatnonzero(~skipped)
        return self.text(self._key)

    def _refuse_summary(self, end: int) -> None:
        others = self._texts(end - 1)
        name = others.pop(self.positions[self._key]).casefold().rstrip(":")
        if name in SUMMARIES and others and not any(text[:1].isalpha() for text in others):
            raise self.error(
                end - 1, self._key, "looks like a summary row. Delete it, or move a real track down"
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
