"""A table as any format gives it: a header, and columns of cells."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

HEADER_WITHIN = 50  # lines
FENCE = "```"  # around a table that was pasted from Markdown
FAULTS = frozenset("#N/A #REF! #DIV/0! #VALUE! #NAME? #NUM! #NULL! #SPILL! #UNCALCULATED".split())  # noqa: SIM905
# A spreadsheet runs a cell that starts like this, unless an apostrophe goes before it.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")

# How well a line would do as the header; the first of the best is taken. It starts with 0 if it will do.
Rating = Callable[[Sequence[str]], tuple[int, ...]]
# The positions of our columns, or an error. It runs before the rows are parsed, for the sake of its message.
Check = Callable[[Sequence[str], str], Mapping[str, int]]


class Cells(NamedTuple):
    header: list[str]
    columns: list[pa.ChunkedArray]
    place: Callable[[int], str]  # where a row is, for messages
    separator: str | None = None  # of a text file's fields
    by_program: bool = False  # in a format that no one edits, and so with no totals or guarded formulas

    @property
    def point_is_decimal(self) -> bool:
        return self.separator != ";"

    def swallows_rows(self, cell: str, column: int, used: bool) -> bool:
        """Whether the line breaks in a cell may come of a quote that was left open.

        In a column that is not `used`, such as of lyrics, that takes as many separators as whole rows have.
        """
        if self.separator is None or len(lines := re.split("[\r\n]+", cell.strip())) == 1:
            return False
        as_many_as_rows = cell.count(self.separator) >= (len(self.header) - 1) * (len(lines) - 1)
        if any(self.separator in line for line in lines[1:]):
            return used or as_many_as_rows
        return column == 0 and as_many_as_rows


def from_rows(header: list[str], rows: Iterable[Sequence[str]], place: Callable[[int], str]) -> Cells:
    """In batches, since Python's strings take many times the room of Arrow's."""
    chunks: list[list[pa.Array]] = [[] for _ in header]
    rows = iter(rows)
    while batch := list(islice(rows, max((1 << 18) // len(header), 1))):
        for column, cells in zip(chunks, zip(*batch, strict=True), strict=True):
            column.append(pa.array(cells, pa.string()))
    return Cells(header, [pa.chunked_array(column, pa.string()) for column in chunks], place)


def guard_formulas(texts: pa.Array) -> pa.Array:
    """Keep CSV cells as text in a spreadsheet."""
    return pc.replace_substring_regex(texts, f"^({_FORMULA.pattern})", r"'\1", max_replacements=1)


def unguard_formula(text: str) -> str:
    """Also in the other usual way to keep a cell as text, as in ="007" for an id."""
    if text[:2] == '="' and text[2:].find('"') == len(text) - 3:
        return text[2:-1]
    return text[1:] if text[:1] == "'" and _FORMULA.match(text) else text
