"""CSV and its kin, read as a stream: a file may be larger than memory has room for."""

import csv
import io
import re
from collections.abc import Collection, Iterator
from itertools import islice

import pyarrow as pa
import pyarrow.csv

from mudsem_torch.data.cells import HEADER_WITHIN, Cells, Check, Rating, from_rows
from mudsem_torch.data.opening import BLOCK, for_arrow
from mudsem_torch.errors import MudsemError

SEPARATORS = ",;\t|"
LONGEST_HEADER = 130_000  # characters
_CODED = pa.dictionary(pa.int32(), pa.string())


def read_delimited(file: io.TextIOWrapper, name: str, rate: Rating, check: Check) -> Cells:
    """The file must stay open for as long as a row's place may be asked for."""
    head = file.read(BLOCK // 4)
    lines = [line[0] for line in islice(re.finditer(r"[^\r\n]*(?:\r*\n|\r|$)", head), HEADER_WITHIN)]
    candidates = (_record_at(lines, at, separator) for at in range(len(lines)) for separator in SEPARATORS)
    header, separator, at, below = max(candidates, key=lambda candidate: rate(candidate[0]))
    if "\0" in "".join(header).strip("\0"):
        raise UnicodeError
    ours = check(header, f"{name}, line {at + 1}").values()
    if len(lines[at]) > LONGEST_HEADER:
        raise MudsemError(
            f"{name}: the header is over {LONGEST_HEADER:,} characters. Save the table as Parquet"
        )
    above = "".join(lines[:below])

    def records() -> Iterator[tuple[int, list[str]]]:
        """The same rows as pyarrow's, slowly, with the line that each starts on."""
        file.seek(0)
        file.read(len(above))
        reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
        line = below + 1
        try:
            for record in reader:
                if record:
                    yield line, record
                line = below + 1 + reader.line_num
        except csv.Error:
            raise MudsemError(
                f"{name}, line {line}: a cell is over 131,072 characters. Is a quote open?"
            ) from None

    def place(row: int) -> str:
        return f"{name}, line {next(islice(records(), row, None))[0]}"

    def padded(line: int, record: list[str]) -> list[str]:
        if len(record) == len(header):
            return record
        if any(cell.strip() for cell in record[len(header) :]):
            raise MudsemError(
                f"{name}, line {line}: {len(record)} fields under a header of {len(header)}. "
                f"Put quotes around a value that holds {separator!r}"
            )
        return (record + [""] * len(header))[: len(header)]

    spaced = f"{separator} " in lines[at]  # pyarrow takes a quote after a space for text
    table = None if spaced else _parse_regular(file, above, separator, len(header), ours)
    if table is None:
        cells = from_rows(header, (padded(*record) for record in records()), place)
    else:
        cells = Cells(header, table.columns, place)
    return cells._replace(separator=separator)


def _record_at(lines: list[str], at: int, separator: str) -> tuple[list[str], str, int, int]:
    """The cells that start on a line, which quotes may carry over a few more; and the line below them."""
    text = (line[:LONGEST_HEADER].rstrip("\r\n") + "\n" for line in lines[at : at + 10])
    reader = csv.reader(text, delimiter=separator, skipinitialspace=True)
    try:
        return next(reader), separator, at, at + reader.line_num
    except csv.Error:
        return [], separator, at, at + 1


def _parse_regular(
    file: io.TextIOWrapper, above: str, separator: str, width: int, coded: Collection[int]
) -> pa.Table | None:
    """Parse at pyarrow's speed, or return None if the rows are not all of one width."""
    kinds = {str(at): _CODED if at in coded else pa.string() for at in range(width)}
    skipped = max(len(re.findall(r"\r\n|\r|\n", above)), 1)
    try:
        return pyarrow.csv.read_csv(
            for_arrow(file),
            pyarrow.csv.ReadOptions(column_names=list(kinds), skip_rows=skipped, block_size=4 * BLOCK),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=True),
            pyarrow.csv.ConvertOptions(column_types=kinds),
        )
    except pa.ArrowInvalid:
        return None
