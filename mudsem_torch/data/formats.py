"""Files and data frames to a header and columns of cells, whatever form they were saved in."""

import csv
import gzip
import io
import json
import re
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from mudsem_torch.errors import MudsemError

HEADER_WITHIN = 50  # lines
SEPARATORS = ",;\t|"

# A spreadsheet runs a cell that starts like this, unless an apostrophe goes before it.
_FORMULA = re.compile(r"'*[=+\-@\t\r]")

# How well a line would do as the header; the first of the best is taken.
Rating = Callable[[Sequence[str]], tuple[int, ...]]
# Raises if a header will not do. It runs before the rows are parsed, since its message is the useful one.
Check = Callable[[Sequence[str], str], object]


class Cells(NamedTuple):
    header: list[str]
    columns: list[pa.ChunkedArray]
    place: Callable[[int], str]  # where a row is, for messages
    point_is_decimal: bool = True


def read_cells(source: Any, rate: Rating, check: Check) -> Cells:
    """Read a path or a data frame."""
    if not isinstance(source, Path):
        try:
            return _from_arrow(pa.table(source), "the data frame", check)
        except (TypeError, ValueError) as error:
            raise MudsemError(f"expected a path, or a data frame with one type a column: {error}") from None
    name, suffix = str(source), Path(source.name.lower().removesuffix(".gz")).suffix
    try:
        data = read_bytes(source)
        if suffix in (".parquet", ".pq"):
            return _from_arrow(pyarrow.parquet.read_table(pa.BufferReader(data)), name, check)
        if suffix in (".xlsx", ".xlsm", ".xls", ".ods"):
            return _from_workbook(data, name, rate, check)
        if suffix in (".jsonl", ".ndjson", ".json"):
            return _from_json_lines(decode(data, name), name, check)
        return _from_delimited(decode(data, name), name, rate, check)
    except (pa.ArrowException, OSError, UnicodeError, csv.Error) as error:
        raise MudsemError(f"{name} cannot be read as a table: {error}") from None


def read_bytes(path: Path) -> bytes:
    try:
        data = path.read_bytes()
        return gzip.decompress(data) if path.suffix.lower() == ".gz" else data
    except FileNotFoundError:
        raise MudsemError(f"there is no file {path}") from None
    except (OSError, EOFError, zlib.error) as error:
        raise MudsemError(f"{path} cannot be read: {getattr(error, 'strerror', None) or error}") from None


def decode(data: bytes, name: str) -> str:
    """UTF-8, UTF-16 or cp1252 to text. Tags are not prose, so no reading is refused for looking odd."""
    from charset_normalizer import from_bytes

    readings = from_bytes(
        data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100, preemptive_behaviour=False
    )
    if not readings:
        raise MudsemError(f"{name} is not text in UTF-8, UTF-16 or cp1252. Save it as UTF-8")
    return str(min(readings, key=lambda reading: reading.encoding != "utf_8"))


def read_lines(path: Path) -> list[str]:
    """The lines of a text file that are not blank."""
    if lines := [line.strip() for line in decode(read_bytes(path), str(path)).splitlines() if line.strip()]:
        return lines
    raise MudsemError(f"{path} is empty")


def guard_formula(text: str) -> str:
    """Keep a CSV cell as text in a spreadsheet."""
    return f"'{text}" if _FORMULA.match(text) else text


def unguard_formula(text: str) -> str:
    return text[1:] if text[:1] == "'" and _FORMULA.match(text) else text


def _from_arrow(table: pa.Table, name: str, check: Check) -> Cells:
    check(table.column_names, name)
    return Cells(table.column_names, table.columns, lambda row: f"{name}, row {row + 1}")


def _from_rows(header: list[str], rows: Iterable[Sequence[str]], place: Callable[[int], str]) -> Cells:
    columns = list(zip(*rows, strict=True)) or [()] * len(header)
    return Cells(header, [pa.chunked_array([column], pa.string()) for column in columns], place)


def _from_workbook(data: bytes, name: str, rate: Rating, check: Check) -> Cells:
    from python_calamine import CalamineError, CalamineWorkbook

    def text(cell: object) -> str:
        return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = {
            title: book.get_sheet_by_name(title, load_merged_cells=False).to_python(False)
            for title in book.sheet_names
        }
    except CalamineError as error:
        raise MudsemError(f"{name} cannot be read as a workbook: {error}") from None
    candidates = [
        (title, at, [text(cell) for cell in row])
        for title, rows in sheets.items()
        for at, row in enumerate(rows[:HEADER_WITHIN] or [[]])
    ]
    title, at, header = max(candidates, key=lambda candidate: rate(candidate[2]))
    check(header, f"{name}, sheet {title!r}, row {at + 1}")
    rows = ([text(cell) for cell in row] for row in sheets[title][at + 1 :])
    return _from_rows(header, rows, lambda row: f"{name}, sheet {title!r}, row {at + row + 2}")


def _from_json_lines(text: str, name: str, check: Check) -> Cells:
    """Numbers stay as they were typed, so that the id 1e5 is not 100000.0. Lists stay as JSON."""
    parse = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).decode
    records = {}
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        try:
            records[number] = parse(line) if line.strip() else {}
        except (ValueError, RecursionError):
            records[number] = None
        if not isinstance(records[number], dict):
            raise MudsemError(f"{name}, line {number}: expected one JSON object a line, not {line[:60]!r}")
    header = list({key: None for record in records.values() for key in record})
    check(header, name)

    def cell(value: object) -> str:
        return value if isinstance(value, str) else "" if value is None else json.dumps(value)

    rows = ([cell(record.get(key)) for key in header] for record in records.values())
    return _from_rows(header, rows, lambda row: f"{name}, line {row + 1}")


def _from_delimited(text: str, name: str, rate: Rating, check: Check) -> Cells:
    lines = list(islice(re.finditer(r"([^\r\n]*)(?:\r*\n|\r|$)", text), HEADER_WITHIN))
    candidates = [
        (at, separator, next(csv.reader([line[1][:100_000]], delimiter=separator, skipinitialspace=True)))
        for at, line in enumerate(lines)
        for separator in SEPARATORS
    ]
    at, separator, header = max(candidates, key=lambda candidate: rate(candidate[2]))
    check(header, f"{name}, line {at + 1}")
    spaced, body = f"{separator} " in lines[at][1], text[lines[at].end() :].encode()

    def records() -> Iterator[tuple[int, list[str]]]:
        """The same rows as pyarrow's, slowly, with the line that each starts on."""
        stream = io.TextIOWrapper(io.BytesIO(body), "utf-8", newline="")
        reader = csv.reader(stream, delimiter=separator, skipinitialspace=True)
        line = at + 2
        try:
            for record in reader:
                if record:
                    yield line, record
                line = at + 2 + reader.line_num
        except csv.Error:
            raise MudsemError(f"{name}, line {line}: a quote opens here and never closes") from None

    def place(row: int) -> str:
        return f"{name}, line {next(islice(records(), row, None))[0]}"

    def padded(line: int, record: list[str]) -> list[str]:
        if any(cell.strip() for cell in record[len(header) :]):
            raise MudsemError(
                f"{name}, line {line}: {len(record)} fields under a header of {len(header)}. "
                f"Put quotes around a value that holds {separator!r}"
            )
        return (record + [""] * len(header))[: len(header)]

    table = None if spaced else _parse_regular(body, separator, len(header))
    if table is None:
        cells = _from_rows(header, (padded(*record) for record in records()), place)
    else:
        cells = Cells(header, table.columns, place)
    return cells._replace(point_is_decimal=separator != ";")


def _parse_regular(body: bytes, separator: str, width: int) -> pa.Table | None:
    """Parse at pyarrow's speed, or return None if the rows are not all of one width."""
    names = [str(at) for at in range(width)]
    try:
        return pyarrow.csv.read_csv(
            pa.BufferReader(body),
            pyarrow.csv.ReadOptions(column_names=names),
            pyarrow.csv.ParseOptions(delimiter=separator, newlines_in_values=b'"' in body),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        return None
